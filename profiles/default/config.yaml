# One dataset's failure does not stop the others.
keep-going: true
# A job that was killed is simply run again.
rerun-incomplete: true
# Each result records a digest of its data, settings and code, and the plan compares those, so Snakemake
# need not compare dates or params. Remove the next line if you add rules of your own.
rerun-triggers: [code]
scheduler: greedy
