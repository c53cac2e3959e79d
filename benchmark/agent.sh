#!/bin/sh
# Stands in for Claude Code: reads the skill, writes a file and answers. Only shell built-ins, so it costs next to nothing.
case "$1" in
--version) echo "2.1.0 (Claude Code)"; exit ;;
auth) echo '{"loggedIn": true}'; exit ;;
esac
echo >>"${0%/*}/calls"
read -r pause <"${0%/*}/pause"
[ "$pause" = 0 ] || sleep "$pause"
for skill in .claude/skills/* .skillgate/skills/*; do [ -d "$skill" ] && break; done
echo "Hello, and welcome!" >output/greeting.txt

call() {
  echo '{"type": "assistant", "message": {"content": [{"type": "tool_use", "id": "'"$1"'", "name": "'"$1"'", "input": '"$2"'}]}}'
  echo '{"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": "'"$1"'", "content": "Done."}]}}'
}
echo '{"type": "system", "subtype": "init", "model": "stand-in", "skills": ["'"${skill##*/}"'"]}'
call Read '{"file_path": "'"$PWD/$skill"'/SKILL.md"}'
call Write '{"file_path": "'"$PWD"'/output/greeting.txt", "content": "Hello, and welcome!"}'
echo '{"type": "assistant", "message": {"content": [{"type": "text", "text": "I wrote output/greeting.txt."}]}}'
echo '{"type": "result", "subtype": "success", "is_error": false, "result": "I wrote output/greeting.txt.", "total_cost_usd": 0.001, "usage": {"input_tokens": 300, "output_tokens": 30}}'
