extends: enron
default: false
title: Simulated spam
description: >-
  Simulated messages, in the format of the Enron-Spam archives. Nobody wrote them; docs/data-sources.md gives the
  process.
source:
  reader: enron
  stand_in: {seed: 0}
  credit: Simulated by heldout
