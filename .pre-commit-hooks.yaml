# The hook uses an installed berth, since building one takes minutes.
- id: berth-check
  name: berth check
  description: Check that a Helm release will run. Give the release, the chart and Helm's flags as args.
  entry: berth check
  language: system
  pass_filenames: false
  files: \.(ya?ml|json|tpl|txt|tgz)$
