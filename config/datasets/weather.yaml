title: Wind peaks in Luzern
description: >-
  Hourly measurements at eight Swiss weather stations, used to forecast the peak wind speed in Luzern. MeteoSwiss
  changed what an hour means at the start of 2018: 16:00 stood for 15:50 to 16:40 before, and stands for 15:10 to
  16:00 since. An effect of the hour of day that is learned before then is 40 minutes off afterwards.
source:
  reader: lecture_weather
  files:
    - name: weather2015-2018.csv
      urls:
        - https://raw.githubusercontent.com/jbrea/MLCourse/7940d566290d64b47d97f2f58caef198b2c223f8/data/weather2015-2018.csv
        - https://go.epfl.ch/bio322-weather2015-2018.csv
      git_blob: 76dbaac2ed191a5f8abf27fabb4f524812a210dd
    - name: weather2019-2020.csv
      urls:
        - https://raw.githubusercontent.com/jbrea/MLCourse/7940d566290d64b47d97f2f58caef198b2c223f8/data/weather2019-2020.csv
        - https://go.epfl.ch/bio322-weather2019-2020.csv
      git_blob: b8ffc586d000d955d5bb0027a062077584ad4685
  credit: "Source: MeteoSwiss, as prepared by Johanni Brea for Introduction to Machine Learning, EPFL"
  terms: Credit MeteoSwiss as the source
fallback: weather_official
derive:
  later_peak: lead(LUZ_wind_peak, clock, '5h')
  hour: hour(clock)
  BAS_wind_sin: sin(BAS_wind_direction * pi / 180)
  BAS_wind_cos: cos(BAS_wind_direction * pi / 180)
  GVE_wind_sin: sin(GVE_wind_direction * pi / 180)
  GVE_wind_cos: cos(GVE_wind_direction * pi / 180)
  GUT_wind_sin: sin(GUT_wind_direction * pi / 180)
  GUT_wind_cos: cos(GUT_wind_direction * pi / 180)
  LUG_wind_sin: sin(LUG_wind_direction * pi / 180)
  LUG_wind_cos: cos(LUG_wind_direction * pi / 180)
  LUZ_wind_sin: sin(LUZ_wind_direction * pi / 180)
  LUZ_wind_cos: cos(LUZ_wind_direction * pi / 180)
  PUY_wind_sin: sin(PUY_wind_direction * pi / 180)
  PUY_wind_cos: cos(PUY_wind_direction * pi / 180)
  BER_wind_sin: sin(BER_wind_direction * pi / 180)
  BER_wind_cos: cos(BER_wind_direction * pi / 180)
  CHU_wind_sin: sin(CHU_wind_direction * pi / 180)
  CHU_wind_cos: cos(CHU_wind_direction * pi / 180)
  # 0 where the earlier hour is missing, so that no row is lost.
  pressure_change: coalesce(LUZ_pressure - lag(LUZ_pressure, clock, '3h'), 0)
  pressure_difference: LUG_pressure - LUZ_pressure
  temperature_difference: LUG_temperature - LUZ_temperature
always_inherited:
  derive: [pressure_change, pressure_difference, temperature_difference]
exclude:
  - {where: later_peak <= 0, reason: "a peak of 0, which the gamma family cannot give"}
columns:
  later_peak: {label: Luzern wind peak 5 h later, unit: km/h}
  hour: {type: category, label: Hour of day}
  BAS_pressure: {label: Basel pressure, unit: hPa}
  LUG_pressure: {label: Lugano pressure, unit: hPa}
  LUZ_pressure: {label: Luzern pressure, unit: hPa}
  LUZ_sunshine_duration: {label: Luzern sunshine, unit: min}
  pressure_change: {label: Change of pressure in 3 h, unit: hPa}
  pressure_difference: {label: "Pressure, Lugano less Luzern", unit: hPa}
  temperature_difference: {label: "Temperature, Lugano less Luzern", unit: °C}
  "*_wind_peak": {unit: km/h}
  "*_wind_mean": {unit: km/h}
  "*_wind_direction": {unit: °}
  "*_pressure": {unit: hPa}
  "*_temperature": {unit: °C}
  "*_precipitation": {unit: mm}
  "*_sunshine_duration": {unit: min}
split: {by: time, column: clock, test_from: 2018-01-01}
pairs: [BAS_pressure, LUG_pressure, LUZ_pressure, later_peak]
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
      later_peak ~ . + LUZ_wind_peak - time - file - BAS_wind_direction - GVE_wind_direction - GUT_wind_direction - LUG_wind_direction - LUZ_wind_direction - PUY_wind_direction - BER_wind_direction - CHU_wind_direction
      - pressure_change - pressure_difference - temperature_difference
    errors: *hourly
    # Every measurement, with each wind direction as its sine and cosine, and the hour of day.
  all_gamma: {formula: *all, family: gamma, errors: *hourly}
  # In the form that was chosen for weather_official.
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
predict:
  forecast: {latest: 5}
assume:
  - that: LUZ_pressure > 900 and LUZ_pressure < 1020 and abs(LUZ_temperature) < 45
    otherwise: >-
      These are not hPa at the station's height and °C, so the effects have the wrong units.
      Check the source's columns.
