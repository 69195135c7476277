- id: playscope-check
  name: playscope check
  description: Find mistakes in an Ansible project's variables and their files.
  entry: playscope check
  language: python
  # A change to any file, or its removal, can break another.
  pass_filenames: false
  always_run: true
