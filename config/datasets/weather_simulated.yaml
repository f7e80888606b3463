extends: weather
default: false
title: Simulated wind peaks
description: >-
  Simulated hours for eight stations, in the format of the lecture's weather files. No number here is a
  measurement; docs/data-sources.md gives the process.
source:
  reader: lecture_weather
  stand_in: {seed: 0}
  credit: Simulated by heldout
