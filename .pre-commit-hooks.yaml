- id: patchverdict
  name: Patch Verdict
  description: Stops a commit that weakens tests or checks, or that holds only scratch files.
  # A later --fail-on in a project's own `args` takes the place of this one.
  entry: patchverdict check --staged --allow-no-source --fail-on=reject,integrity
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0
