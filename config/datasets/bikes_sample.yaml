extends: bikes
default: false
title: Bike rentals, 2011 sample
description: The first of the two years of hourly bike rentals in Washington, DC.
source:
  sample: bikes_2011.csv.gz
  credit: Fanaee-T and Gama (2013), UCI dataset 275; the rows of 2011, from the ISLP package
  terms: CC BY 4.0
# Not a split in time, since the last months of one year hold a season that training would not have seen.
split: {by: group, column: date}
models:
  simple_ols:
    formula: count ~ temp + humidity
    # The lecture's linear model.
  simple_poisson:
    formula: count ~ temp + humidity
    family: poisson
    # The lecture's Poisson model.
  full_ols:
    formula: &full count ~ hour * workingday + season + temp + I(temp^2) + humidity + windspeed + sky
    errors: &by_day {kind: cluster, column: date}
  full_poisson: {formula: *full, family: poisson, errors: *by_day}
  full_negative_binomial: {formula: *full, family: negative_binomial, errors: *by_day}
questions:
  rain: {model: full_negative_binomial, compare: {sky: [clear, rain]}, as: ratio}
  temperature: {model: full_negative_binomial, compare: {temp: [10, 25]}, as: ratio}
