# snakemake --workflow-profile slurm
executor: slurm
jobs: 50
# Downloads and the index are local rules: they run on the login node, on this many cores.
local-cores: 2
# A shared file system can be slow to show a file that another node wrote.
latency-wait: 60
# A dataset's scores, audit and pages are light, and follow one another, so they wait in the queue once.
groups: [assess_dataset=finish, work_out_truth=finish, report_dataset=finish]

# This profile takes the place of profiles/default, so it repeats that one's settings.
keep-going: true
rerun-incomplete: true
scheduler: greedy
