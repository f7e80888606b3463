extends: weather_slides
default: false
title: Simulated wind peaks, treated as on the slides
description: >-
  Simulated hours in the format of the lecture's weather files, with the response taken five rows further down, as
  the slides do. No number here is a measurement; docs/data-sources.md gives the process.
source:
  reader: lecture_weather
  stand_in: {seed: 0}
  credit: Simulated by heldout
