# The bounds are those of pyproject.toml, and a test keeps them so. requirements.txt has exact versions.
name: heldout
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - beautifulsoup4>=4.13.5
  - formulaic>=1.2
  - glum>=3.2
  - jinja2>=3.1
  - latex2mathml>=3.77
  - matplotlib-base>=3.10
  - numpy>=2.3
  - pandas>=3.0
  - pillow>=11
  - pyarrow>=21
  - pydantic>=2.12
  - pygments>=2.19
  - python-docx>=1.1.2
  - rdata>=1.0
  - requests>=2.32.3
  - ruamel.yaml>=0.18
  - scipy>=1.16
  - statsmodels>=0.15
  - threadpoolctl>=3.5
  - tqdm>=4.67
  - urllib3>=2.2
  - xopen>=2.1
  - pip
  - pip:
      # conda-forge does not carry it.
      - snakemake>=9.27,<10
      # Versions this new did not resolve from conda-forge beside the rest.
      - pylatexenc>=2.11
      - pyreadstat>=1.3.3
      - python-calamine>=0.9.1
