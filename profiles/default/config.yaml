# One dataset's failure does not stop the others.
keep-going: true
# A job that was killed is simply run again.
rerun-incomplete: true
scheduler: greedy
