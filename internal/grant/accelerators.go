package grant

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// No list of accelerators can be complete, so every extended resource is one unless these patterns say otherwise.
var (
	// open are Kubernetes' own resources, and those that platforms add to pods or that stand for a plain device file.
	open = regexp.MustCompile(`^([^/]*$|([^/]*[.])?kubernetes[.]io/|vpc[.]amazonaws[.]com/|networking[.]gke[.]io[.]networks/|` +
		`[^/]*workload[.]openshift[.]io/|devices[.]kubevirt[.]io/|smarter-devices/|[^/]*/(fuse|tun|kvm)$)`)
	// shares measure a part of a card, such as HAMi's nvidia.com/gpumem, and not a number of cards.
	shares = regexp.MustCompile(`/.*(mem|cores|[-.]v?core|percent|-ratio|priority)`)
	// plumbing needs a grant as accelerators do, but computes nothing.
	plumbing = regexp.MustCompile(`(?i)(^|[^a-z])(rdma|sriov|nic|net|dranet|hostdev|sgx|compute-domain|cpu|licen[sc]e)`)
)

// ClassResource is the name under which a container can ask for a device of a DeviceClass.
func ClassResource(class string) string { return resourcev1.ResourceDeviceClassPrefix + class }

// ClassesOf lists the DeviceClasses that a claim asks of, alternatives included: sorted, each once, and never nil.
func ClassesOf(claim *resourcev1.ResourceClaim) []string {
	classes := []string{}
	for _, request := range claim.Spec.Devices.Requests {
		if request.Exactly != nil {
			classes = append(classes, request.Exactly.DeviceClassName)
		}
		for _, choice := range request.FirstAvailable {
			classes = append(classes, choice.DeviceClassName)
		}
	}
	slices.Sort(classes)
	return slices.Compact(classes)
}

// IsAccelerator is true of a resource that is zero until granted.
func IsAccelerator(resource string) bool {
	return strings.HasPrefix(resource, resourcev1.ResourceDeviceClassPrefix) || !open.MatchString(resource)
}

// IsShare is true of a resource that measures a part of an accelerator.
func IsShare(resource string) bool {
	return !open.MatchString(resource) && shares.MatchString(resource)
}

// IsCard is true of a resource that counts accelerators, which is what GPU-hours add up.
func IsCard(resource string) bool {
	return IsAccelerator(resource) && !IsShare(resource) && !plumbing.MatchString(resource)
}

// Vendor is a resource's name up to its slash, and with it.
func Vendor(resource string) string { return resource[:strings.Index(resource, "/")+1] }

// QuotaKey is the key of a ResourceQuota that counts an accelerator.
func QuotaKey(resource string) string {
	if class, ok := strings.CutPrefix(resource, resourcev1.ResourceDeviceClassPrefix); ok {
		return class + corev1.ResourceClaimsPerClass
	}
	return corev1.DefaultResourceRequestsPrefix + resource
}

// CountedBy is the accelerator that a quota key counts, if it counts one.
func CountedBy(key string) (resource string, ok bool) {
	if class, ok := strings.CutSuffix(key, corev1.ResourceClaimsPerClass); ok {
		return ClassResource(class), true
	}
	resource, ok = strings.CutPrefix(key, corev1.DefaultResourceRequestsPrefix)
	return resource, ok && IsAccelerator(resource)
}

// asked are the names of the resources of which a pod's containers want more than none, a list for each container.
const asked = `(object.spec.containers + object.spec.?initContainers.orValue([])).map(c,
	[c.?resources.?requests.orValue({}), c.?resources.?limits.orValue({})].map(amounts, amounts.filter(name, string(amounts[name]) != '0')))
	.map(lists, lists[0] + lists[1])`

// A share is open beside a card of its vendor, since the quota of cards then decides.
var acceleratorRule = rule{
	name: "berth-accelerators", code: AcceleratorCode,
	problem: "asks for WHAT, of which workspace WORKSPACE was granted none", instead: "ask for none",
	command: "berth workspace quota WORKSPACE --quota WHAT=AMOUNT",
	matches: match(creating, "", "pods"),
	variables: []admissionv1.Variable{
		variable("granted", granted("accelerators")),
		variable("accelerators", fmt.Sprintf(`%s.map(names, names.filter(name, name.startsWith('%s') || !name.matches('%s')))`,
			asked, resourcev1.ResourceDeviceClassPrefix, open)),
	},
	refused: fmt.Sprintf(`variables.accelerators.map(names, names.filter(name, !(name in variables.granted) &&
		!(!name.matches('%[1]s') && name.matches('%[2]s') && (name.split('/')[0] + '/' in variables.granted ||
			names.exists(card, card.split('/')[0] == name.split('/')[0] && !card.matches('%[2]s'))))))
		.filter(names, size(names) > 0).map(names, names[0])`, open, shares),
}

func (t Terms) judgeAccelerators(path string, c *corev1.Container) (refusals []Refusal) {
	fields := map[string]string{}
	for _, list := range []struct {
		name    string
		amounts corev1.ResourceList
	}{{"requests", c.Resources.Requests}, {"limits", c.Resources.Limits}} {
		for name, amount := range list.amounts {
			if !amount.IsZero() && IsAccelerator(string(name)) {
				fields[string(name)] = fmt.Sprintf("%s.resources.%s[%s]", path, list.name, name)
			}
		}
	}
	names := slices.Sorted(maps.Keys(fields))
	for _, name := range names {
		besideCard := slices.ContainsFunc(names, func(card string) bool { return Vendor(card) == Vendor(name) && !IsShare(card) })
		if slices.Contains(t.Accelerators, name) || IsShare(name) && (besideCard || slices.Contains(t.Accelerators, Vendor(name))) {
			continue
		}
		refusal := t.refuse(&acceleratorRule, name, fields[name])
		refusal.Container = c.Name
		refusals = append(refusals, refusal)
	}
	return refusals
}

// A claim's spec cannot change, so only new ones are judged.
var deviceRule = rule{
	name: "berth-devices", code: AcceleratorCode,
	problem: "asks for devices of DeviceClass WHAT, of which workspace WORKSPACE was granted none", instead: "ask for none",
	command: "berth workspace quota WORKSPACE --quota WHAT" + corev1.ResourceClaimsPerClass + "=AMOUNT",
	matches: match(creating, resourcev1.GroupName, "resourceclaims", "resourceclaimtemplates"),
	variables: []admissionv1.Variable{
		variable("granted", granted("accelerators")),
		variable("spec", `request.kind.kind == 'ResourceClaim' ? dyn(object).spec : dyn(object).spec.spec`),
	},
	refused: fmt.Sprintf(`variables.spec.?devices.?requests.orValue([])
		.map(r, (r.?firstAvailable.orValue([]) + [r.?exactly.orValue(r)]).map(choice, choice.?deviceClassName.orValue(''))
			.filter(class, class != '' && !('%s' + class in variables.granted)))
		.filter(classes, size(classes) > 0).map(classes, classes[0])`, resourcev1.ResourceDeviceClassPrefix),
}

func (t Terms) judgeClaim(object, old *unstructured.Unstructured) (refusals []Refusal) {
	if old.Object != nil {
		return nil
	}
	path := "spec.devices.requests"
	if object.GetKind() == "ResourceClaimTemplate" {
		path = "spec." + path
	}
	judge := func(choice any, path string) {
		if class := at[string](choice, "deviceClassName"); class != "" && !slices.Contains(t.Accelerators, ClassResource(class)) {
			refusals = append(refusals, t.refuse(&deviceRule, class, path+".deviceClassName"))
		}
	}
	for i, request := range at[[]any](object.Object, strings.Split(path, ".")...) {
		path := fmt.Sprintf("%s[%d]", path, i)
		judge(request, path) // Before resource.k8s.io/v1beta2, the request itself names the class.
		judge(at[any](request, "exactly"), path+".exactly")
		for j, choice := range at[[]any](request, "firstAvailable") {
			judge(choice, fmt.Sprintf("%s.firstAvailable[%d]", path, j))
		}
	}
	return refusals
}
