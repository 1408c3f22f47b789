package cause

import "github.com/berth-sh/berth/internal/report"

// Related is what is missing.
const (
	// UnknownKind has a Related with only the kind, and its apiVersion in Detail.
	UnknownKind           Simple = "api/unknown-kind"
	MissingNamespace      Simple = "reference/missing-namespace"
	MissingServiceAccount Simple = "reference/missing-service-account"
	MissingPriorityClass  Simple = "reference/missing-priority-class"
	MissingRuntimeClass   Simple = "reference/missing-runtime-class"
)

const (
	// NodePortOutOfRange assumes the default range, which a cluster can change and does not tell.
	NodePortOutOfRange Simple = "api/invalid/node-port-range"
	// PolicyDenied has the admission policy as Related, and its reply in Detail.
	PolicyDenied Simple = "security/policy-denied"
)

// Invalid is an object that Kubernetes' validation refuses, with the reply in Detail.
type Invalid struct {
	// Value is the one that was refused, if it is a text.
	Value string
	// Supported are the values that the field takes, if it takes only a few.
	Supported []string
}

func (Invalid) Code() report.Code { return "api/invalid" }
