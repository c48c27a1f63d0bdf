# An agent that fixes each task by adding a line to a file of that name, so that
# git shows which fixes a commit holds and how often each was made.
# $1 is the folder for its journal and marks.
set -eu
records=$1
job=${REVIEWLOOP_ITEMS%/agent/*}
note() { echo "$1 $REVIEWLOOP_RUN ${job##*/} $$" >>"$records/journal"; }

note start
echo "$PPID $$" >"$records/started"
report= beats=3
for word in $(grep -oE '"id": ?[0-9]+|task-[0-9]+-[a-z]+' "$REVIEWLOOP_ITEMS" | tr -d '": '); do
	case $word in
	id*) id=${word#id} && continue ;;
	*-hopeless) continue ;;
	*-tricky) if mkdir "$records/$word" 2>/dev/null; then : >broken; fi ;;
	*-stubborn) trap '' TERM && beats=15 ;;
	*-committed) commit=yes ;;
	esac
	echo fixed >>"$word"
	report="$report${report:+,}{\"id\":$id,\"outcome\":\"fixed\",\"reply\":\"Did $word.\"}"
done
if [ "${commit-}" ]; then git add --all && git commit --quiet --message Fix; fi

# A killed agent records no end, so it keeps saying that it is alive.
while [ $((beats -= 1)) -gt 0 ]; do
	sleep 0.1
	note alive
done
echo "{\"items\":[$report]}" >"$REVIEWLOOP_REPORT"
note end
echo "$PPID $$" >"$records/exited"
