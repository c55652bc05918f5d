load helpers
load trackers

@test "a parent is out of step with its subtasks in either direction, once" {
    bead web-1 && bead web-1.1 closed && bead web-1.2 tombstone
    bead web-2 closed && bead web-2.1 && bead web-2.2 in_progress
    bead web-3 && bead web-3.1 closed && bead web-3.2 deferred
    bead web-4 && bead web-4.1 tombstone
    bead web-5 closed && bead web-5.1 deferred
    bead web-6 open $NOW && bead web-6.1 closed
    bead web-7 && bead web-7.1 closed
    bead web-8 review && bead web-8.1 closed
    doctor 0 --rule parent-out-of-step
    found parent_out_of_step WARN:web-1 WARN:web-2 WARN:web-7
    says 'has 2 unfinished subtasks: web-2.1, web-2.2'
}
