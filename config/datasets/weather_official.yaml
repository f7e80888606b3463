title: Wind peaks in Interlaken, from MeteoSwiss's open data
description: >-
  Hourly measurements at three Swiss weather stations, used to forecast the peak wind speed in Interlaken five
  hours later.
default: false
source:
  reader: meteoswiss
  files:
    # These files keep changing, so they have no checksum. They are fetched once; delete them for newer hours.
    - name: ogd-smn_{station}_h_{part}.csv
      urls: ["https://data.geo.admin.ch/ch.meteoschweiz.ogd-smn/{station}/ogd-smn_{station}_h_{part}.csv"]
      for_each:
        station: [int, zer, beh]
        # The years: recent is this one. The others are historical_2010-2019, historical_2020-2029 and now.
        part: [recent]
  credit: "Source: MeteoSwiss"
  terms: CC BY 4.0; its terms forbid frequent re-downloading
derive:
  # The target and the horizon.
  later_peak: lead(INT_wind_peak, clock, '5h')
  hour: hour(clock)
  INT_wind_sin: sin(INT_wind_direction * pi / 180)
  INT_wind_cos: cos(INT_wind_direction * pi / 180)
  ZER_wind_sin: sin(ZER_wind_direction * pi / 180)
  ZER_wind_cos: cos(ZER_wind_direction * pi / 180)
  BEH_wind_sin: sin(BEH_wind_direction * pi / 180)
  BEH_wind_cos: cos(BEH_wind_direction * pi / 180)
exclude:
  - {where: later_peak <= 0, reason: "a peak of 0, which the gamma family cannot give"}
columns:
  later_peak: {label: Interlaken wind peak 5 h later, unit: km/h}
  hour: {type: category, label: Hour of day (UTC)}
  "*_wind_peak": {unit: km/h}
  "*_wind_mean": {unit: km/h}
  "*_wind_direction": {unit: °}
  "*_pressure": {unit: hPa}
  "*_temperature": {unit: °C}
  "*_precipitation": {unit: mm}
  "*_sunshine_duration": {unit: min}
# Move this date with the years: it must fall inside the hours that were fetched.
split: {by: time, column: clock, test_from: 2025-07-01}
pairs: [BEH_pressure, ZER_pressure, INT_pressure, later_peak]
models:
  same_as_now:
    prediction: INT_wind_peak
    description: The current peak, taken as the forecast.
  pressure:
    formula: later_peak ~ INT_pressure
    errors: &hourly {kind: hac, lags: 48}
  all:
    formula: &all >-
      later_peak ~ . + INT_wind_peak - INT_wind_direction - ZER_wind_direction - BEH_wind_direction
    errors: *hourly
    description: Every measurement, with each wind direction as its sine and cosine, and the hour of day.
  all_gamma: {formula: *all, family: gamma, errors: *hourly}
predict:
  forecast: {latest: 5}
