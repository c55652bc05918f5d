"""The stand-in's answers to tipstaff's two GraphQL queries, made from the rows that it serves by REST."""

_TYPES = {
    "committed": "PullRequestCommit",
    "head_ref_force_pushed": "HeadRefForcePushedEvent",
    "review_requested": "ReviewRequestedEvent",
    "reopened": "ReopenedEvent",
    "ready_for_review": "ReadyForReviewEvent",
    "added_to_merge_queue": "AddedToMergeQueueEvent",
    "removed_from_merge_queue": "RemovedFromMergeQueueEvent",
}
_RECENT_TYPES = {name: kind for name, kind in _TYPES.items() if name != "committed"} | {
    "commented": "IssueComment",
    "labeled": "LabeledEvent",
    "assigned": "AssignedEvent",
}


def answer_query(github, ids):
    """It answers as to a job's token, which may not see teams."""
    nodes, errors = [], []
    for index, node_id in enumerate(ids):
        kind, _, key = node_id.partition("_")
        nodes.append(_pull(github, int(key)) if kind == "PR" else _checked_commit(github, key))
        for at, item in enumerate(nodes[-1]["timelineItems"]["nodes"] if kind == "PR" else ()):
            if item.get("requestedReviewer", "") is None:
                path = ["nodes", index, "timelineItems", "nodes", at, "requestedReviewer"]
                errors.append({"type": "FORBIDDEN", "path": path, "message": "Resource not accessible"})
    return {"data": {"nodes": nodes}} | ({"errors": errors} if errors else {})


def _page(rows):
    return {"pageInfo": {"hasNextPage": len(rows) > 100}, "nodes": rows[:100]}


def _actor(user):
    if not user:
        return None
    login = "copilot-pull-request-reviewer[bot]" if user["login"] == "Copilot" else user["login"]
    return {"__typename": "Bot" if login.endswith("[bot]") else "User", "login": login.removesuffix("[bot]")}


def _commit(sha):
    return {"id": f"C_{sha}", "oid": sha}


def _pull(github, number):
    reviews = [
        {
            "fullDatabaseId": str(review["id"]),
            "state": review["state"],
            "submittedAt": review["submitted_at"],
            "author": _actor(review["user"]),
            "commit": None if review["commit_id"] in github.deleted_commits else _commit(review["commit_id"]),
        }
        for review in github.reviews[number]
        if review["state"] in ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")
    ]
    items = [_item(event) for event in github.timelines[number] if event["event"] in _TYPES]
    return {"reviews": _page(reviews), "timelineItems": _page(items), "recent": _recent(github, number)}


def _recent(github, number):
    items = [
        {"__typename": "PullRequestReview", "submittedAt": it["submitted_at"], "actor": _actor(it["user"])}
        for it in github.reviews[number]
    ]
    for event in github.timelines[number]:
        if event["event"] in _RECENT_TYPES:
            item = {"__typename": _RECENT_TYPES[event["event"]], "createdAt": event["created_at"]}
            if event["event"] == "commented":
                item |= {"body": event["body"], "updatedAt": event["updated_at"]}
            items.append(item | {"actor": _actor(event.get("actor"))})
    items.sort(key=lambda item: item.get("createdAt") or item["submittedAt"] or "")
    return {"pageInfo": {"hasPreviousPage": len(items) > 50}, "nodes": items[-50:]}


def _item(event):
    item = {"__typename": _TYPES[event["event"]]}
    if event["event"] == "committed":
        return item | {"commit": _commit(event["sha"]) | {"committedDate": event["committer"]["date"]}}
    if event["event"] == "head_ref_force_pushed":
        item["afterCommit"] = _commit(event["commit_id"])
    if event["event"] == "review_requested":
        item["requestedReviewer"] = _actor(event.get("requested_reviewer"))
    return item | {"createdAt": event["created_at"]}


def _checked_commit(github, sha):
    checks = [
        {
            "databaseId": run["id"],
            "name": run["name"],
            "startedAt": None,
            "conclusion": run["conclusion"] and run["conclusion"].upper(),
            "checkSuite": {"databaseId": run["check_suite"]["id"]},
        }
        for run in github.check_runs[sha]
    ]
    checks += [{"context": it["context"], "state": it["state"].upper()} for it in github.newest_statuses(sha)]
    return {"statusCheckRollup": {"contexts": _page(checks)} if checks else None}
