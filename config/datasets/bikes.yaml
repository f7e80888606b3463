title: Bike rentals in Washington, DC
description: >-
  The bicycles rented from Capital Bikeshare in each hour of 2011 and 2012, with the calendar and the weather.
  The casual and registered riders add up to the count, so they would give it away as predictors.
source:
  files:
    - name: hour.csv
      urls:
        - https://archive.ics.uci.edu/static/public/275/bike+sharing+dataset.zip
        - https://raw.githubusercontent.com/heba14101998/Bike-Sharing-Project/98f2cc0427b09606c416bc8043644ad234f0a553/Bike-Sharing-Dataset/hour.csv
      member: hour.csv
      sha256: e03de4ee4ef4dc376ac6e04bf829673c6269e8eba5c60fa121640fa2f829504f
  credit: Fanaee-T and Gama (2013), UCI Machine Learning Repository, dataset 275
  terms: CC BY 4.0
fallback: bikes_sample
rename: {dteday: date, mnth: month, hr: hour, weathersit: weather, hum: humidity, cnt: count}
derive:
  year: 2011 + yr
  clock: as_time(date + hour / 24)
  # A derived column gets its type only when it is derived, so the line above can still count in hours.
  hour: hour
  day: (weekday == 5) * (1 - holiday) + 2 * (weekday == 6) + 3 * (weekday == 0) + 4 * holiday
  # The read-me beside the file gives the factors 41 and 50, with which Washington would never freeze.
  temp: 47 * temp - 8
  feeltemp: 66 * atemp - 16
  windspeed: 67 * windspeed
  sky: weather
  # Where the hour before has no row, its weather is taken to be this hour's.
  sky_before: coalesce(lag(weather, clock, '1h'), weather)
columns:
  count: {label: Rentals, unit: bikes/h}
  # The publisher calls season 1 spring, but it runs from December to March.
  season: {label: Season, levels: {1: winter, 2: spring, 3: summer, 4: autumn}}
  year: {type: category, label: Year}
  clock: {label: Date and hour}
  month: {type: category}
  hour: {type: category, label: Hour of day}
  workingday: {levels: {0: "no", 1: "yes"}, label: Working day}
  weather: {levels: {1: clear, 2: misty, 3: rain, 4: heavy_rain}}
  # Heavy rain has three hours, too few for a coefficient of its own.
  sky: {label: Weather, levels: &sky {clear: clear, misty: misty, rain: rain, heavy_rain: rain}}
  sky_before: {label: Weather an hour before, levels: *sky}
  day: {label: Kind of day, levels: {0: Monday to Thursday, 1: Friday, 2: Saturday, 3: Sunday, 4: holiday}}
  temp: {label: Temperature, unit: °C}
  feeltemp: {label: Felt temperature, unit: °C}
  humidity: {label: Humidity, unit: 0 to 1}
  windspeed: {label: Wind speed, unit: km/h}
always_inherited: {derive: [clock, hour, day, sky_before], columns: [day, sky_before]}
time: clock
split: {by: time, column: date, test_from: 2012-09-01}
pairs: [temp, humidity, sky, count]
models:
  simple_ols:
    formula: count ~ temp + humidity
    # The lecture's linear model.
  simple_poisson:
    formula: count ~ temp + humidity
    family: poisson
    # The lecture's Poisson model.
  full_ols:
    formula: &full count ~ hour * workingday + season + year + temp + I(temp^2) + humidity + windspeed + sky
    errors: &by_day {kind: hac, lags: 48}
  full_poisson: {formula: *full, family: poisson, errors: *by_day}
  full_negative_binomial: {formula: *full, family: negative_binomial, errors: *by_day}
  # Chosen among eight such formulas, by how they predicted the last months of the training rows.
  detailed_poisson:
    formula: &detailed >-
      count ~ hour * day + hour * temp + I(temp^2) + I(temp^3) + ns(humidity, df=3) + windspeed + sky + sky_before
      + season + year
    family: poisson
    errors: *by_day
    # Each kind of day has its own hours, and each hour its own effect of the temperature.
  detailed_negative_binomial: {formula: *detailed, family: negative_binomial, errors: *by_day}
questions:
  rain: {model: full_negative_binomial, compare: {sky: [clear, rain]}, as: ratio}
  temperature: {model: full_negative_binomial, compare: {temp: [10, 25]}, as: ratio}
claims:
  - {what: Hours in the data, of: {rows: raw}, published: 17379, tolerance: 0, citation: "Fanaee-T and Gama (2013)"}
  - what: Highest temperature (°C)
    of: {column: temp, quantity: max, split: train}
    published: 39
    tolerance: 0.01
    citation: &uci UCI Machine Learning Repository, dataset 275, on the scales of the hourly file
  - {what: Lowest felt temperature (°C), of: {column: feeltemp, quantity: min, split: train}, published: -16, tolerance: 0.01, citation: *uci}
assume:
  # The sine is 0 at every whole number.
  - that: temp >= -8 and temp <= 39 and abs(sin(pi * feeltemp)) < 0.02
    otherwise: >-
      Temperatures were published from −8 to 39 °C, and felt ones in whole degrees. These are on another scale, so
      every effect of a degree is wrong. Correct temp and feeltemp under derive.
