title: Wind peaks in Interlaken, from MeteoSwiss's open data
description: >-
  Hourly measurements at three Swiss weather stations from 1 January to 28 August 2025, used to forecast the peak
  wind speed in Interlaken.
source:
  reader: meteoswiss
  # MeteoSwiss's own files of these names change every day, so these are copies that a public repository keeps.
  # weather_live reads the current ones.
  files:
    - name: ogd-smn_int_h_recent.csv
      urls:
        - https://raw.githubusercontent.com/Swiss-ai-Weeks/Building-Resilience-to-Extreme-Weather-in-Switzerland/783b574ed473d95115f6b29f9946c559e8c57ae3/data/ogd-smn_int_h_recent.csv
      sha256: aeeedd3956f56b01012431ab30fbd35579f6a8ed942c12fa96db4234272e3094
      git_blob: d0c8101e9efb2bf469bb72f9189d876d2bbbe176
    - name: ogd-smn_zer_h_recent.csv
      urls:
        - https://raw.githubusercontent.com/Swiss-ai-Weeks/Building-Resilience-to-Extreme-Weather-in-Switzerland/783b574ed473d95115f6b29f9946c559e8c57ae3/data/ogd-smn_zer_h_recent.csv
      sha256: f9aeb887d71d581ac1a5a0bb0df9ff47666bceac8d11a9113a535fbe090804b7
      git_blob: 283d6c0dece74e542f7edcdce307147a06776b65
    - name: ogd-smn_beh_h_recent.csv
      urls:
        - https://raw.githubusercontent.com/Swiss-ai-Weeks/Building-Resilience-to-Extreme-Weather-in-Switzerland/783b574ed473d95115f6b29f9946c559e8c57ae3/data/ogd-smn_beh_h_recent.csv
      sha256: 39d8306e0b778ad4f6ff10554cd29372b41a69578c0ccb8230c036cda89de28b
      git_blob: 729c151495f7f4b8595b36540006ce23581ba0ce
  credit: "Source: MeteoSwiss"
  terms: CC BY 4.0
fallback: weather_simulated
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
  # 0 where the earlier hour is missing, so that no row is lost.
  pressure_change: coalesce(INT_pressure - lag(INT_pressure, clock, '3h'), 0)
  pressure_difference: BEH_pressure - INT_pressure
  temperature_difference: BEH_temperature - INT_temperature
always_inherited:
  derive: [pressure_change, pressure_difference, temperature_difference]
exclude:
  - {where: later_peak <= 0, reason: "a peak of 0, which the gamma family cannot give"}
columns:
  later_peak: {label: Interlaken wind peak 5 h later, unit: km/h}
  INT_pressure: {label: Air pressure in Interlaken, unit: hPa}
  hour: {type: category, label: Hour of day (UTC)}
  pressure_change: {label: Change of pressure in 3 h, unit: hPa}
  pressure_difference: {label: "Pressure, Bernina less Interlaken", unit: hPa}
  temperature_difference: {label: "Temperature, Bernina less Interlaken", unit: °C}
  "*_wind_peak": {unit: km/h}
  "*_wind_mean": {unit: km/h}
  "*_wind_direction": {unit: °}
  "*_pressure": {unit: hPa}
  "*_temperature": {unit: °C}
  "*_precipitation": {unit: mm}
  "*_sunshine_duration": {unit: min}
split: {by: time, column: clock, test_from: 2025-07-01}
pairs: [BEH_pressure, ZER_pressure, INT_pressure, later_peak]
models:
  same_as_now:
    prediction: INT_wind_peak
    # The current peak, taken as the forecast.
  pressure:
    formula: later_peak ~ INT_pressure
    errors: &hourly {kind: hac, lags: 48}
  all:
    formula: &all >-
      later_peak ~ . + INT_wind_peak - INT_wind_direction - ZER_wind_direction - BEH_wind_direction
      - pressure_change - pressure_difference - temperature_difference
    errors: *hourly
    # Every measurement, with each wind direction as its sine and cosine, and the hour of day.
  all_gamma: {formula: *all, family: gamma, errors: *hourly}
  # Chosen among six such formulas, by their RMSE in forward folds of the training rows and by their length.
  changes_gamma:
    formula: &changes >-
      later_peak ~ hour + INT_pressure + pressure_change + pressure_difference + temperature_difference
      + INT_wind_peak + BEH_wind_peak + ZER_wind_peak + INT_wind_sin + INT_wind_cos + INT_sunshine_duration
    family: gamma
    errors: *hourly
    # How the pressure is changing and how the stations differ, in place of levels that move together.
  gust_90:
    formula: *changes
    family: laplace
    quantile: 0.9
questions:
  pressure: {model: pressure, slope: INT_pressure}
predict:
  forecast: {latest: 5}
assume:
  - that: INT_pressure > 890 and INT_pressure < 1000 and abs(INT_temperature) < 45 and INT_wind_peak >= INT_wind_mean
    otherwise: >-
      These are not hPa at the station's height, °C, and two winds in one unit, so the effects have the wrong units.
      Check the source's columns.
