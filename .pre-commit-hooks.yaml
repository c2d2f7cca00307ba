- id: resolver-gen
  name: resolver-gen outputs are up to date
  description: Fails if a build in resolver-gen.toml or pyproject.toml is missing or stale.
  entry: resolver-gen --check
  language: python
  pass_filenames: false
  always_run: true
