# One dataset's failure does not stop the others.
keep-going: true
# A job that was killed is simply run again.
rerun-incomplete: true
scheduler: greedy
# Local jobs need no limit on their rate, and its timer would hold up the end of every run for a second.
max-jobs-per-timespan: 100/0s
