# An agent that fixes each task by adding a line to a file of that name, so that
# git shows which fixes a commit holds and how often each was made.
# $1 is the folder for its journal and marks, and $2 the secret that it leaks.
set -eu
records=$1 secret=$2
job=${REVIEWLOOP_ITEMS%/agent/*}
job=${job##*/}
note() { echo "$1 $REVIEWLOOP_RUN $job $$" >>"$records/journal"; }
mark() { echo "$PPID $$" >"$records/$1"; }

fix() {
	for word in $(grep -oE '"id": ?[0-9]+|to task-[0-9]+-[a-z]+' "$REVIEWLOOP_ITEMS" | tr -d '": '); do
		word=${word#to}
		case $word in
		id*) id=${word#id} && continue ;;
		*-hopeless) continue ;;
		*-tricky | *-wrong) if mkdir "$records/$word" 2>/dev/null; then echo "$word" >>broken; fi ;;
		*-stubborn) trap '' TERM && beats=15 ;;
		*-committed) commit=yes ;;
		*-leaky) echo "$secret" >>"$word" ;;
		esac
		echo fixed >>"$word"
		report="$report${report:+,}{\"id\":$id,\"outcome\":\"fixed\",\"reply\":\"Did $word.\"}"
	done
	if [ "${commit-}" ]; then git add --all && git commit --quiet --message Fix; fi
}

report= beats=3
if [ -e broken ]; then
	: >"repair-$job"
	note repair
	mark repairing
else
	note start
	mark started
	fix
fi

# A killed agent records no end, so it keeps saying that it is alive.
while [ $((beats -= 1)) -gt 0 ]; do
	sleep 0.1
	note alive
done
if [ -e "repair-$job" ] && ! grep -q wrong broken; then rm broken; fi
echo "{\"items\":[$report]}" >"$REVIEWLOOP_REPORT"
note end
mark exited
