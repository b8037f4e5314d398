#!/bin/sh
# Saves a checkpoint in a throwaway home, and shows what the hook would hand to a new session.
set -eu
HOME=$(mktemp -d)
trap 'rm -rf "$HOME"' EXIT
unset SESSION_HANDOFF_CONFIG SESSION_HANDOFF_DATA_REPO SESSION_HANDOFF_HOOKS CLAUDE_CONFIG_DIR CODEX_HOME
mkdir "$HOME/project"
cd "$HOME/project"

echo '{"objective": "Check the set-up.", "state_summary": "Saved.", "next_step": "Say pineapple."}' |
  session-handoff checkpoint
echo '{"hook_event_name": "SessionStart", "source": "startup"}' | session-handoff hook | grep pineapple
echo "The command and the hook work."
