extends: weather
title: Wind peaks in Luzern, as on the slides
teaching: true
description: >-
  The lecture's two weather files, treated exactly as its slides treat them: the response is the Luzern peak five
  rows further down the same file, and the time stamp is a predictor like any other number.
  MeteoSwiss changed what an hour means at the start of 2018: 16:00 stood for 15:50 to 16:40 before, and stands for
  15:10 to 16:00 since.
optional: true
derive:
  later_peak: lead_rows(LUZ_wind_peak, 5, file)
  # Times count in days.
  hours_ahead: 24 * (lead_rows(clock, 5, file) - clock)
exclude: []
columns:
  later_peak: {label: Luzern wind peak 5 rows later, unit: km/h}
  BAS_pressure: {label: Basel pressure, unit: hPa}
  LUG_pressure: {label: Lugano pressure, unit: hPa}
  LUZ_pressure: {label: Luzern pressure, unit: hPa}
  LUZ_sunshine_duration: {label: Luzern sunshine, unit: min}
  "*_wind_peak": {unit: km/h}
  "*_wind_mean": {unit: km/h}
  "*_wind_direction": {unit: °}
  "*_pressure": {unit: hPa}
  "*_temperature": {unit: °C}
  "*_precipitation": {unit: mm}
  "*_sunshine_duration": {unit: min}
split: {by: column, column: file}
models:
  pressure: {formula: later_peak ~ LUZ_pressure}
  all: {formula: later_peak ~ . - LUZ_wind_peak - clock - hours_ahead}
predict: {}
assume:
  - that: LUZ_pressure > 900 and LUZ_pressure < 1020 and abs(LUZ_temperature) < 45
    otherwise: >-
      These are not hPa at the station's height and °C, so the effects have the wrong units.
      Check the source's columns.
  - that: abs(hours_ahead - 5) < 0.01
    otherwise: >-
      Those responses are not 5 hours ahead, since incomplete hours were dropped from the files, so the RMSE is
      not quite that of a 5-hour forecast. The dataset weather finds the response by its time.
  - that: file == 'train' or year(clock) >= 2019
    otherwise: >-
      The test file is named for 2019 and 2020 but starts earlier, so its RMSE is not that of those two years.
      Quote the periods that the page gives.
claims:
  - what: Intercept with pressure alone
    of: {model: pressure, term: Intercept}
    published: 346
    # The slides truncate as well as round, so each tolerance is one unit of the last digit.
    tolerance: 1
    citation: &slides Johanni Brea, Introduction to Machine Learning, EPFL
  - {what: Slope on Luzern's pressure, of: {model: pressure, term: LUZ_pressure}, published: -0.344, tolerance: 0.001, citation: *slides}
  - {what: Training RMSE with pressure alone, of: {model: pressure, metric: rmse, split: train}, published: 10.0, tolerance: 0.1, citation: *slides}
  - {what: Test RMSE with pressure alone, of: {model: pressure, metric: rmse, split: test}, published: 11.5, tolerance: 0.1, citation: *slides}
  - {what: Training RMSE with all predictors, of: {model: all, metric: rmse, split: train}, published: 8.1, tolerance: 0.1, citation: *slides}
  - {what: Test RMSE with all predictors, of: {model: all, metric: rmse, split: test}, published: 8.9, tolerance: 0.1, citation: *slides}
  - {what: LUZ_pressure among all predictors, of: {model: all, term: LUZ_pressure}, published: -2.79, tolerance: 0.01, citation: *slides}
  - {what: PUY_pressure among all predictors, of: {model: all, term: PUY_pressure}, published: -2.39, tolerance: 0.01, citation: *slides}
  - {what: BAS_precipitation among all predictors, of: {model: all, term: BAS_precipitation}, published: -0.66, tolerance: 0.01, citation: *slides}
  - {what: LUZ_temperature among all predictors, of: {model: all, term: LUZ_temperature}, published: 0.87, tolerance: 0.01, citation: *slides}
  - {what: GVE_pressure among all predictors, of: {model: all, term: GVE_pressure}, published: 3.95, tolerance: 0.01, citation: *slides}
  - {what: Mean wind peak in training (km/h), of: {column: LUZ_wind_peak, quantity: mean, split: train}, published: 13.67, tolerance: 0.01, citation: *slides}
