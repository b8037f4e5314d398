# Session Handoff. The commented lines show the defaults.

# Where checkpoints are kept: an absolute path, or one that starts with ~/.
data_repo_path: "~/.session-handoff/data"

# Commit each checkpoint when the data folder is the root of a Git repository.
# git_enabled: true

# Also commit when the data folder only lies inside a repository. That one is never pulled or pushed.
# allow_parent_repo: false

# none, pull (before each resume), or pull-push (also push after each save).
# sync_mode: none

# Push after each save, whatever sync_mode says.
# auto_push: false

# One deadline for a call's lock wait and network steps together.
# git_timeout_seconds: 10

# The briefing's budget, 200 to 8000.
# max_tokens: 2000

# Mask credentials before a checkpoint is written.
# redact_secrets: true

# What a new session is given: full, pointer (one line), or none.
# auto_resume: full

# Read the clients' transcripts on this machine for work that nobody saved.
# recover_unsaved: true

# Quote the lines of a command's output that say why it failed.
# quote_output: true

# Ask the agent to save when its context passes a multiple of this. 0 turns reminders off.
# remind_at_tokens: 150000

# Under these folders no hook acts and no transcript is used, as in [~/clients/acme].
# ignore_folders: []

# Worktrees under these folders send their uncommitted and unpushed code to the data repository.
# carry_work: []
