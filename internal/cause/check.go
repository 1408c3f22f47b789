package cause

// NoIdentity means that nobody's rights were checked.
const NoIdentity Simple = "access/no-identity"

// ExplainingTimedOut means that the values behind a cause, and a fix, may be missing.
const ExplainingTimedOut Topic = "explaining-timed-out"

// What a check as a whole can rest on without having seen it.
const (
	// ChartLookup and LookedUpSecretData have the kind and the name that a template looked up.
	ChartLookup        Part = "chart-lookup"
	LookedUpSecretData Part = "looked-up-secret-data"
	// ReusedValues has the number of the revision that Helm takes them from as its Object's name.
	ReusedValues Part = "reused-values"
	// ValueVariable has the path of the value as its Object's name.
	ValueVariable       Part = "value-variable"
	PresentClusterState Part = "present-cluster-state"
)

const (
	LookupRedacted       Reason = "lookup-redacted"
	LookupWithheld       Reason = "lookup-withheld"
	ReusedValuesRedacted Reason = "reused-values-redacted"
	VariableNotReplaced  Reason = "variable-not-replaced"
	// SnapshotStale has why in Detail, as the snapshot has recorded it.
	SnapshotStale Reason = "snapshot-stale"
)
