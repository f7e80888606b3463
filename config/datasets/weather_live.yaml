extends: weather
default: false
title: Wind peaks in Luzern, up to yesterday
description: >-
  MeteoSwiss's current hourly measurements at the lecture's eight stations, from 2020 to the day before they were
  fetched, used to forecast the peak wind speed in Luzern. Times are UTC, and mark the end of the hour.
source:
  reader: meteoswiss
  files:
    # These files keep changing, so they have no checksum. They are fetched once. For newer hours, delete the files
    # named recent from data/raw/weather_live/; in a new year delete them all, since last year moves to historical.
    - name: ogd-smn_{station}_h_{part}.csv
      urls: ["https://data.geo.admin.ch/ch.meteoschweiz.ogd-smn/{station}/ogd-smn_{station}_h_{part}.csv"]
      for_each:
        station: [bas, gve, gut, lug, luz, puy, ber, chu]
        part: [historical_2020-2029, recent]
  credit: "Source: MeteoSwiss"
  terms: CC BY 4.0; its terms forbid frequent re-downloading
split: {by: time, column: clock, test: 0.2}
# The forecast comes from a fit to every hour, the latest included.
final_fit: true
models:
  same_as_now:
    prediction: LUZ_wind_peak
    # The current peak, taken as the forecast.
  pressure:
    formula: later_peak ~ LUZ_pressure
    errors: &hourly {kind: hac, lags: 48}
  pressure_sunshine:
    formula: later_peak ~ LUZ_pressure + LUZ_sunshine_duration
    errors: *hourly
  all:
    formula: &all >-
      later_peak ~ . + LUZ_wind_peak - BAS_wind_direction - GVE_wind_direction - GUT_wind_direction - LUG_wind_direction - LUZ_wind_direction - PUY_wind_direction - BER_wind_direction - CHU_wind_direction
      - pressure_change - pressure_difference - temperature_difference
    errors: *hourly
    # Every measurement, with each wind direction as its sine and cosine, and the hour of day.
  all_gamma: {formula: *all, family: gamma, errors: *hourly}
  changes_gamma:
    formula: &changes >-
      later_peak ~ hour + LUZ_pressure + pressure_change + pressure_difference + temperature_difference
      + LUZ_wind_peak + BAS_wind_peak + GVE_wind_peak + LUZ_wind_sin + LUZ_wind_cos + LUZ_sunshine_duration
    family: gamma
    errors: *hourly
    # How the pressure is changing and how the stations differ, in place of levels that move together.
  gust_90:
    formula: *changes
    family: laplace
    quantile: 0.9
questions:
  pressure: {model: pressure, slope: LUZ_pressure}
