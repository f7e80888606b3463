usage:
  mandatory-flags:
    desc: >-
      None. Run Snakemake from the environment that environment.yml creates, or from one in which heldout
      is installed. Jobs use that same Python, since its library versions decide what must run again.
    flags: ""
  software-stack-deployment:
    conda: false
    apptainer: false
    apptainer+conda: false
  report: true
