"""The text of the two GraphQL queries that are sent to GitHub."""

import re
from string import Template

_DONE_BY_SOMEONE = (
    "Labeled Unlabeled Assigned Unassigned RenamedTitle Milestoned Demilestoned ReviewRequested "
    "ReviewRequestRemoved ReviewDismissed ConvertToDraft ReadyForReview Reopened HeadRefForcePushed "
    "BaseRefChanged AutoMergeEnabled AutoMergeDisabled AddedToMergeQueue RemovedFromMergeQueue"
)
_EVENT_TYPES = [f"{name}Event" for name in _DONE_BY_SOMEONE.split()]

# A team's name is not asked for: that needs access to the organisation, which a job's token lacks.
_PULLS_TEMPLATE = """
query Pulls($ids: [ID!]!) {
  nodes(ids: $ids) {
    ... on PullRequest {
      reviews(first: 100, states: [APPROVED, CHANGES_REQUESTED, DISMISSED]) {
        pageInfo { hasNextPage }
        nodes { fullDatabaseId state submittedAt author { __typename login } commit { id oid } }
      }
      timelineItems(first: 100, itemTypes: [
        PULL_REQUEST_COMMIT, HEAD_REF_FORCE_PUSHED_EVENT, REVIEW_REQUESTED_EVENT, REOPENED_EVENT,
        READY_FOR_REVIEW_EVENT, ADDED_TO_MERGE_QUEUE_EVENT, REMOVED_FROM_MERGE_QUEUE_EVENT
      ]) {
        pageInfo { hasNextPage }
        nodes {
          __typename
          ... on PullRequestCommit { commit { id oid committedDate } }
          ... on HeadRefForcePushedEvent { createdAt afterCommit { id oid } }
          ... on ReviewRequestedEvent { createdAt requestedReviewer { __typename ... on Actor { login } } }
          ... on ReopenedEvent { createdAt }
          ... on ReadyForReviewEvent { createdAt }
          ... on AddedToMergeQueueEvent { createdAt }
          ... on RemovedFromMergeQueueEvent { createdAt }
        }
      }
      recent: timelineItems(last: 50, itemTypes: [ISSUE_COMMENT, PULL_REQUEST_REVIEW, $EVENT_TYPES]) {
        pageInfo { hasPreviousPage }
        nodes {
          __typename
          ... on IssueComment { createdAt updatedAt body actor: author { __typename login } }
          ... on PullRequestReview { submittedAt actor: author { __typename login } }
          $EVENT_FIELDS
        }
      }
    }
  }
}
"""
PULLS_QUERY = Template(_PULLS_TEMPLATE).safe_substitute(
    EVENT_TYPES=", ".join(re.sub(r"\B(?=[A-Z])", "_", name).upper() for name in _EVENT_TYPES),
    EVENT_FIELDS=" ".join(
        f"... on {name} {{ createdAt actor {{ __typename login }} }}" for name in _EVENT_TYPES
    ),
)
CHECKS_QUERY = """
query Checks($ids: [ID!]!) {
  nodes(ids: $ids) {
    ... on Commit {
      statusCheckRollup {
        contexts(first: 100) {
          pageInfo { hasNextPage }
          nodes {
            ... on CheckRun { databaseId name startedAt conclusion checkSuite { databaseId } }
            ... on StatusContext { context state }
          }
        }
      }
    }
  }
}
"""
