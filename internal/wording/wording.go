// Package wording turns causes into the sentences of a report. Nothing else words a cause, and nothing reads these sentences.
package wording

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/report"
)

// Release words the causes of a release in a namespace, which its findings then leave out.
type Release struct {
	Name, Namespace string
	// By is who deploys it.
	By Deployer
	// Waiting is set if waiting could end every error. Behind then says that earlier requests want the same room.
	Waiting Waiting
	Behind  bool
}

// text is a cause in words. Its remedy is what the user can do, and its grant what an admin could do instead.
type text struct {
	message, remedy, grant string
	notes                  []string
	// commandLine is how to follow either in a terminal. On a server, no other part names a command or a flag.
	commandLine string
}

// sentence is the cause that is being worded.
type sentence struct {
	cause.Cause
	release Release
}

// These tables hold the words that need no logic, with the placeholders that fill replaces.
var (
	simple  = merged(checkRules, helmRules, apiRules, admissionRules, scheduleRules, gpuRules, deviceRules, autoscalerRules, workloadRules, operatorRules, queueRules, volumeRules, wiringRules, releaseRules, gitopsRules, dryRunRules)
	topics  = merged(checkTopics, helmTopics, hintTopics, apiTopics, admissionTopics, managedTopics, scheduleTopics, lineTopics, gpuTopics, nodePoolTopics, yuniKornTopics, deviceTopics, autoscalerTopics, workloadTopics, operatorTopics, queueTopics, borrowTopics, volumeTopics, startTopics, wiringTopics, imageTopics, describedTopics, releaseTopics, gitopsTopics, dryRunTopics)
	parts   = merged(checkParts, imageParts, helmParts, apiParts, managedParts, deviceParts, gpuParts, autoscalerParts, workloadParts, releaseParts, gitopsParts, dryRunParts)
	reasons = merged(map[cause.Reason]string{cause.Unread: "{detail}"}, checkReasons, imageReasons, helmReasons, apiReasons, managedReasons, deviceReasons, gpuReasons, nodePoolReasons, yuniKornReasons, autoscalerReasons, workloadReasons, describedReasons, queueReasons, releaseReasons, gitopsReasons, dryRunReasons())
)

// wordings each know the rules of one subject that need logic, and give no message for any other.
func wordings() []func(sentence) text {
	return []func(sentence) text{
		sentence.helm, sentence.manifest, sentence.unserved, sentence.update, sentence.admission, sentence.quota, sentence.unschedulable, sentence.behindInLine,
		sentence.workload, sentence.autoscaler, sentence.operator, sentence.queue, sentence.borrow, sentence.volume, sentence.start, sentence.applier, sentence.passwordReplaced, sentence.dryRun,
		sentence.parallelism, sentence.yuniKorn, sentence.image, sentence.ports, sentence.wiring,
	}
}

func merged[K comparable, V any](tables ...map[K]V) map[K]V {
	all := map[K]V{}
	for _, table := range tables {
		maps.Copy(all, table)
	}
	return all
}

// Finding words a cause. Advice, if any, is a change that was seen to clear it, and takes the place of the usual remedy.
func (r Release) Finding(c cause.Cause, advice string) report.Finding {
	s := sentence{c, r}
	if reported, ok := c.Rule.(cause.Reported); ok {
		f := *reported.Finding
		if f.Code == "template/invalid-yaml" {
			advice = cmp.Or(advice, f.Help) // It has help of its own only if it names the value at fault.
		}
		f.Severity, f.Notes, f.Help = c.Severity(), slices.Concat(f.Notes, s.notes()), cmp.Or(advice, s.advise(reportedHelp[f.Code]), f.Help)
		if advice != "" {
			f.CommandLine = ""
		}
		return f
	}
	t := s.withWaiting(s.amended(s.text()))
	f := report.Finding{
		Code: c.Code(), Severity: c.Severity(), Message: t.message, Container: c.Container, Fields: c.Fields,
		Notes: t.notes, Help: either(cmp.Or(advice, t.remedy), t.grant), CommandLine: t.commandLine,
		LosesData: len(c.ClaimsAtStake()) > 0, Claims: c.ClaimsAtStake(),
	}
	if c.Object != (cause.Ref{}) {
		f.Object = new(r.Object(c.Object))
	}
	for _, short := range c.Shortfalls {
		f.Shortfalls = append(f.Shortfalls, report.Shortfall{
			Holder: holder(short), Resource: string(short.Resource), Needed: Quantity(short.Resource, short.Needed), Free: free(short),
		})
	}
	return f
}

// Unchecked words a gap.
func (r Release) Unchecked(gap cause.Gap) report.Unchecked {
	fill := strings.NewReplacer("{object}", cmp.Or(r.qualified(gap.Object), "the release"), "{name}", gap.Object.Name, "{related}", named(gap.Related), "{detail}", gap.Detail).Replace
	why := fill(cmp.Or(advisedReasons[gap.Reason].to(r.By), reasons[gap.Reason]))
	if gap.Part == cause.Objects {
		return report.Unchecked{What: r.objectsOf(gap.Object), Why: why, Code: uncheckedCode(gap)}
	}
	return report.Unchecked{What: fill(parts[gap.Part]), Why: why, Code: uncheckedCode(gap)}
}

// Object names an object for a report.
func (r Release) Object(ref cause.Ref) report.Object {
	if ref.Namespace == r.Namespace {
		ref.Namespace = ""
	}
	return report.Object{Kind: ref.Kind.Kind, Name: ref.Name, Namespace: ref.Namespace}
}

func (r Release) qualified(ref cause.Ref) string {
	if r.Object(ref).Namespace != "" {
		ref.Name = ref.Namespace + "/" + ref.Name
	}
	return named(ref)
}

func (r Release) objectsOf(ref cause.Ref) string {
	plural, _ := meta.UnsafeGuessKindToResource(ref.Kind.WithVersion(""))
	if namespace := r.Object(ref).Namespace; namespace != "" {
		return plural.Resource + " in namespace " + namespace
	}
	return plural.Resource
}

func (s sentence) text() text {
	t := s.ruleText()
	if rule, ok := s.Rule.(cause.Simple); ok {
		t.remedy = cmp.Or(s.advise(remedies[rule]), t.remedy)
	}
	if s.release.By == Server {
		t.commandLine = cmp.Or(t.commandLine, s.serverCommand())
	}
	return t
}

func (s sentence) ruleText() text {
	if rule, ok := s.Rule.(cause.Simple); ok && simple[rule].message != "" {
		return s.filled(simple[rule])
	}
	for _, word := range wordings() {
		if t := word(s); t.message != "" {
			return t
		}
	}
	return text{message: fmt.Sprintf("%s is refused by rule %s", s.subject(), s.Code())}
}

// filled replaces the placeholders of a table's entry. Pass it nothing that holds a user's text, which may look like one.
func (s sentence) filled(t text) text {
	fill := strings.NewReplacer(
		"{object}", named(s.Object), "{subject}", s.subject(), "{related}", named(s.Related), "{name}", s.Related.Name,
		"{container}", s.Container, "{detail}", s.Detail, "{release}", s.release.Name,
	).Replace
	filled := text{message: fill(t.message), remedy: fill(t.remedy), grant: fill(t.grant), commandLine: fill(t.commandLine)}
	for _, note := range t.notes {
		filled.notes = append(filled.notes, fill(note))
	}
	return filled
}

func (s sentence) notes() (notes []string) {
	all := slices.Clone(s.Notes)
	for _, doubt := range s.Doubts {
		all = append(all, doubt.Note)
	}
	for _, note := range all {
		if format := cmp.Or(s.advise(advisedTopics[note.Topic]), topics[note.Topic]); format != "" {
			var other text
			if note.Cause != nil {
				other = sentence{*note.Cause, s.release}.text()
			}
			notes = append(notes, strings.NewReplacer(
				"{container}", note.Container, "{message}", other.message, "{remedy}", other.remedy,
				"{object}", named(note.Object), "{name}", note.Object.Name, "{detail}", note.Detail,
				"{amount}", Quantity(corev1.ResourceName(note.Detail), note.Amount),
			).Replace(format))
		}
	}
	return notes
}

// subject is what was refused: the object, or what its controller makes.
func (s sentence) subject() string {
	switch s.Made.Kind.Kind {
	case "":
		return named(s.Object)
	case "Pod":
		return "the pod of " + named(s.Object)
	case "PersistentVolumeClaim":
		return "a claim of " + named(s.Object)
	case "ReplicaSet":
		return "the new ReplicaSet of " + named(s.Object)
	}
	return fmt.Sprintf("a %s of %s", s.Made.Kind.Kind, named(s.Object))
}

func named(ref cause.Ref) string { return strings.TrimSpace(ref.Kind.Kind + " " + ref.Name) }

func either(remedy, grant string) string {
	if remedy == "" || grant == "" {
		return remedy + grant
	}
	return remedy + ", or " + grant
}

func holder(short cause.Shortfall) string {
	switch {
	case short.Holder.Kind.Kind == "Node" && short.Holder.Name == "":
		return "nodes"
	case short.Holder.Kind.Kind == "Node":
		return "node " + short.Holder.Name
	case short.Flavor != "":
		return named(short.Holder) + ", flavor " + short.Flavor
	}
	return named(short.Holder)
}

// free is never negative.
func free(short cause.Shortfall) string {
	if short.Free.Sign() < 0 {
		short.Free = resource.Quantity{}
	}
	return Quantity(short.Resource, short.Free)
}
