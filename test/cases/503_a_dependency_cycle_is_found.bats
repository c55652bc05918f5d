load helpers
load trackers

@test "each cycle is one finding, without the tasks that only wait behind it" {
    bead web-c open $NOW blocks:web-a && bead web-a open $NOW blocks:web-b && bead web-b blocked $NOW blocks:web-c
    bead web-behind open $NOW blocks:web-a
    bead web-self open $NOW blocks:web-self
    doctor 0 --rule dependency-cycle
    found dependency_cycle WARN:web-a WARN:web-self
    says 'web-a -> web-b -> web-c -> web-a'
    never_says web-behind
    run -11 tipstaff watch
}

@test "a diamond, a link that does not block, and a finished or stopped task make no cycle" {
    bead web-1 open $NOW blocks:web-2 blocks:web-3
    bead web-2 open $NOW blocks:web-4 discovered-from:web-1 && bead web-3 open $NOW blocks:web-4
    bead web-4 open $NOW blocks:web-5 blocks:web-6 related:web-1
    bead web-5 closed $NOW blocks:web-1 && bead web-6 deferred $NOW blocks:web-1
    passes dependency-cycle
}

@test "Backlog.md and Task Master spell their links in their own ways" {
    card tasks/back-1 BACK-1 'To Do' 'dependencies: [task-2]'
    card tasks/back-2 BACK-2 'To Do' 'dependencies: [back-1]'
    taskmaster '{"id":1,"subtasks":[{"id":1,"dependencies":[2]},{"id":2,"dependencies":["1.1"]}]}' \
        '{"id":2,"dependencies":[1],"subtasks":[{"id":2,"dependencies":[1]},{"id":1}]}'
    doctor 0 --rule dependency-cycle
    found dependency_cycle WARN:BACK-1 WARN:master/1.1
}

@test "a commit fails for the cycle that it closes or widens, and not for one that was there" {
    bead web-1 open $NOW blocks:web-2 blocks:web-3
    commit
    bead web-2 open $NOW blocks:web-1
    staged 11
    found dependency_cycle DRIFT:web-1
    commit
    bead web-9
    staged 0
    bead web-3 open $NOW blocks:web-1
    run -0 tipstaff watch --hook pre-commit
    staged 11
}
