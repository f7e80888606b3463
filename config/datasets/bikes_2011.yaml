title: The textbook's bike tables (2011)
teaching: true
description: >-
  The hourly bike rentals of 2011, as in chapter 4 of An Introduction to Statistical Learning, which leaves the
  temperature on a scale of 0 to 1.
source:
  sample: bikes_2011.csv.gz
  credit: Fanaee-T and Gama (2013), UCI dataset 275; the rows of 2011, from the ISLP package
  terms: CC BY 4.0
rename: {dteday: date, mnth: month, hr: hour, weathersit: weather, cnt: count}
columns:
  count: {label: Rentals, unit: bikes/h}
  month: {type: category}
  hour: {type: category, label: Hour of day}
  weather: {levels: {1: clear, 2: misty, 3: rain, 4: heavy_rain}}
  temp: {label: Temperature, unit: 0 to 1}
split: {by: none}
pairs: [temp, hum, windspeed, count]
models:
  ols: {formula: &book count ~ month + hour + workingday + temp + weather}
  poisson: {formula: *book, family: poisson}
claims:
  - what: OLS coefficient of temperature
    of: {model: ols, term: temp}
    published: 157.2094
    tolerance: 0.00005
    citation: &isl James, Witten, Hastie and Tibshirani, An Introduction to Statistical Learning, the labs of chapter 4
  - {what: Its standard error, of: {model: ols, term: temp, quantity: std_error}, published: 10.261, tolerance: 0.0005, citation: *isl}
  - {what: OLS coefficient of rain, of: {model: ols, term: "weather[rain]"}, published: -66.4944, tolerance: 0.00005, citation: *isl}
  - {what: OLS R², of: {model: ols, summary: r2}, published: 0.6745, tolerance: 0.00005, citation: *isl}
  - {what: Poisson coefficient of temperature, of: {model: poisson, term: temp}, published: 0.785292, tolerance: 0.0000005, citation: *isl}
  - {what: Its standard error, of: {model: poisson, term: temp, quantity: std_error}, published: 0.011475, tolerance: 0.0000005, citation: *isl}
  - {what: Poisson coefficient of rain, of: {model: poisson, term: "weather[rain]"}, published: -0.575800, tolerance: 0.0000005, citation: *isl}
  - {what: Poisson deviance, of: {model: poisson, summary: deviance}, published: 228041, tolerance: 0.5, citation: *isl}
assume:
  - that: temp >= 0 and temp <= 1
    otherwise: The temperature is not on the book's scale, so its coefficients are not the book's. Leave it as it is in the file.
