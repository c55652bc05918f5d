load helpers
load ledger

@test "a green pull request that nobody was asked to review warns once it is idle past the limit" {
    green() { task "$2" "${4:-open}" && pull "$1" "$2" "$3" "${@:5}" && echo "$3 pr.checked number=$1 passed=true"; }
    {
        green 1 idle-1 4321 && green 2 recent-1 4320 && green 3 approved-1 5000 open approved=true
        green 4 asked-1 5000 && review asked-1 1 4900 ann
        green 5 failed-1 5000 failed && green 6 done-1 5000 completed
        task unchecked-1 open && pull 7 unchecked-1 5000
    } | feed
    doctor 0 --rule idle-pull-request
    found idle_pull_request WARN:#1
}
