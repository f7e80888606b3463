# One dataset's failure does not stop the others.
keep-going: true
# A job that was killed is simply run again.
rerun-incomplete: true
# Each job's params hold a digest of its data, settings and code, so dates are not needed.
rerun-triggers: [params, code, input]
scheduler: greedy
