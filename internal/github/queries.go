package github

// A query costs one point per hundred connections that it could return. The
// fifty threads' comment lists dominate: about half a point per pull request.
const (
	pageFields = `pageInfo { hasNextPage endCursor }`
	postFields = `id fullDatabaseId url body createdAt publishedAt lastEditedAt isMinimized authorAssociation
		author { __typename login } editor { __typename login }`

	labelPage   = pageFields + ` nodes { name }`
	commentPage = pageFields + ` nodes { ` + postFields + ` }`
	reviewPage  = pageFields + ` nodes { ` + postFields + ` state submittedAt authorCanPushToRepository }`
	inlinePage  = pageFields + ` nodes { ` + postFields + ` state diffHunk pullRequestReview { id } }`
	threadPage  = pageFields + ` nodes { id isResolved resolvedBy { login } isOutdated path diffSide subjectType line startLine originalLine originalStartLine
		comments(first: 20) { ` + inlinePage + ` } }`
	resolutionPage = pageFields + ` nodes { id isResolved }`

	pullFields = `id fullDatabaseId number title url body state isDraft reviewDecision createdAt updatedAt lastEditedAt
		authorAssociation author { __typename login } editor { __typename login }
		headRefName headRefOid baseRefName isCrossRepository mergeable
		repository { nameWithOwner url sshUrl viewerPermission } headRepository { nameWithOwner url sshUrl defaultBranchRef { name } }
		labels(first: 100) { ` + labelPage + ` }
		reviews(first: 50) { ` + reviewPage + ` }
		comments(first: 50) { ` + commentPage + ` }
		reviewThreads(first: 50) { ` + threadPage + ` }`
)

const (
	viewerQuery = `query Viewer { viewer { login } }`
	pullsQuery  = `query Pulls($ids: [ID!]!) { viewer { login } nodes(ids: $ids) { ... on PullRequest { ` + pullFields + ` } } }`
	sweepQuery  = `query Sweep($ids: [ID!]!) { nodes(ids: $ids) { ... on PullRequest {
		id state headRefOid updatedAt mergeable repository { nameWithOwner } reviewThreads(first: 100) { ` + resolutionPage + ` } } } }`

	resolveMutation = `mutation Resolve($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { id isResolved } } }`
)

const (
	tallyFields = `checkRunCountsByState { state count } statusContextCountsByState { state count }`
	rollupPage  = `statusCheckRollup { state contexts(first: 100, after: $after) { ` + tallyFields + ` ` + pageFields + ` nodes {
		... on CheckRun { id databaseId name conclusion detailsUrl checkSuite { app { slug } workflowRun { event workflow { name } } } }
		... on StatusContext { id context state description targetUrl createdAt creator { __typename login } } } } }`

	talliesQuery = `query Tallies($ids: [ID!]!) { nodes(ids: $ids) { ... on PullRequest {
		head: headRefOid statusCheckRollup { state contexts(first: 1) { ` + tallyFields + ` } } } } }`
	checksQuery     = `query Checks($ids: [ID!]!, $after: String) { nodes(ids: $ids) { ... on PullRequest { head: headRefOid ` + rollupPage + ` } } }`
	baseChecksQuery = `query BaseChecks($ids: [ID!]!, $after: String) { nodes(ids: $ids) { ... on PullRequest {
		head: headRefOid baseRef { target { ... on Commit { head: oid ` + rollupPage + ` } } } } } }`
	annotationsQuery = `query Annotations($ids: [ID!]!) { nodes(ids: $ids) { ... on CheckRun { id annotations(first: 100) { nodes { message } } } } }`
	outputQuery      = `query Output($id: ID!) { node(id: $id) { ... on CheckRun { title summary text
		annotations(first: 50) { totalCount nodes { path title message annotationLevel location { start { line } } } } } } }`
)

// list is a connection whose later pages can be asked for.
type list struct{ field, document string }

func listOf(parent, field, size, selection string) list {
	return list{field, `query More($id: ID!, $after: String) { node(id: $id) { ... on ` + parent + ` { ` +
		field + `(first: ` + size + `, after: $after) { ` + selection + ` } } } }`}
}

var (
	labelList      = listOf("PullRequest", "labels", "100", labelPage)
	reviewList     = listOf("PullRequest", "reviews", "50", reviewPage)
	commentList    = listOf("PullRequest", "comments", "50", commentPage)
	threadList     = listOf("PullRequest", "reviewThreads", "50", threadPage)
	resolutionList = listOf("PullRequest", "reviewThreads", "100", resolutionPage)
	inlineList     = listOf("PullRequestReviewThread", "comments", "50", inlinePage)
)
