# A verify that fails on a file named broken, and lists the trees that pass.
# $1 is the folder for its list and mark, and $2 its supervisor's pid.
set -eu
echo "$2 $$" >"$1/verifying"
sleep 0.1
test ! -e broken
git rev-parse 'HEAD^{tree}' >>"$1/verified"
