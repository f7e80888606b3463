# Run settings. Each can also be given as `--config key=value`; config/README.md explains them.
fallback: true
