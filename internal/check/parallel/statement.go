package parallel

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-sh/berth/internal/check/trace"
)

// Axis is a way to divide work between accelerators.
type Axis int

const (
	Tensor Axis = iota
	Pipeline
	Data
	// Processes run in one container, each on an accelerator of its own.
	Processes
	// Nodes is what launchers call the pods that take part.
	Nodes
	// Other is any further count of accelerators, such as that of experts. Berth cannot tell what it should become.
	Other
	axes
)

// Statement is one place that states a degree.
type Statement struct {
	Axis Axis
	// Name is the flag, variable or key as it is written.
	Name string
	// Degree is 0 if it is worked out only when the container runs.
	Degree int
	// opaque says that nothing suggests that it is then worked out from what the pod has. minimum, that it may be more.
	opaque, minimum bool
	// Field holds the number, whose digits begin at Offset.
	Field  trace.Field
	Offset int
}

// The names are those of vLLM, SGLang, TGI, NIM, DJL, Megatron, torchrun, DeepSpeed, Accelerate and Ray, without case or separators.
var (
	anywhere = map[string]Axis{
		"tensorparallelsize": Tensor, "tensorparalleldegree": Tensor, "tensormodelparallelsize": Tensor, "tpsize": Tensor, "numshard": Tensor,
		"pipelineparallelsize": Pipeline, "pipelineparalleldegree": Pipeline, "pipelinemodelparallelsize": Pipeline, "ppsize": Pipeline,
		"dataparallelsize": Data, "dpsize": Data,
		"nprocpernode": Processes, "gpuspernode": Processes,
		"nnodes":    Nodes,
		"worldsize": Other, "dataparallelsizelocal": Other, "epsize": Other, "expertparallelsize": Other, "expertmodelparallelsize": Other, "contextparallelsize": Other,
	}
	// These mean other things where they are no flags.
	asFlags = map[string]Axis{
		"tp": Tensor, "pp": Pipeline, "dp": Data, "ep": Other, "numprocesses": Data,
		"numgpus": Processes, "numnodes": Nodes, "nummachines": Nodes, "rayclustersize": Nodes,
	}
	// With these a container works with accelerators that its own workload need not hold, or counts some of them twice.
	reachesOut = []string{
		"rayaddress", "dataparalleladdress", "dataparallelrank", "dataparallelsizelocal", "dataparallelbackend", "enabledpattention", "distinitaddr", "hostfile",
	}
)

var (
	wordPattern   = regexp.MustCompile(`(?m)(^|\s)#.*|\$[^\s"']*|[\w.:/-]+`)
	variable      = regexp.MustCompile(`^\$[({]?(\w+)(?::?-(\w+)})?[)}]?[;)]?$`)
	derived       = regexp.MustCompile(`(?i)gpu|nvidia|auto|group_size|world_size|nodes|^\$\(\(`)
	productPrefix = regexp.MustCompile(`^(VLLM|SGLANG|NIM|PET|OPTION)_`)
	separators    = strings.NewReplacer("-", "", "_", "")
)

// maxDegree is more than any cluster has, and bounds the search for smaller degrees.
const maxDegree = 4096

// word is a piece of a command line, a script or a variable.
type word struct {
	text   string
	field  trace.Field
	offset int
}

// wordsOf leaves out the comments of a script, and the colon after a key.
func wordsOf(text string, field trace.Field) (words []word) {
	for _, at := range wordPattern.FindAllStringIndex(text, -1) {
		if piece := strings.TrimSuffix(text[at[0]:at[1]], ":"); piece != "" && !strings.HasPrefix(strings.TrimSpace(piece), "#") {
			words = append(words, word{piece, field, at[0]})
		}
	}
	return words
}

func (w word) name() string {
	return strings.ToLower(separators.Replace(productPrefix.ReplaceAllString(w.text, "")))
}

func (w word) axis() (Axis, bool) {
	if axis, ok := asFlags[w.name()]; ok && strings.HasPrefix(w.text, "-") {
		return axis, true
	}
	axis, ok := anywhere[w.name()]
	return axis, ok
}

// statementsIn reads each name with the word that follows it.
func statementsIn(words []word) (found []Statement) {
	for i := 0; i+1 < len(words); i++ {
		axis, ok := words[i].axis()
		if !ok {
			continue
		}
		value := resolve(words[i+1], words)
		least, _, elastic := strings.Cut(value.text, ":")
		degree, err := strconv.Atoi(least)
		if err == nil && degree == 0 {
			continue // Ray's way to keep work off a head.
		}
		if degree < 0 || degree > maxDegree {
			degree = 0
		}
		s := Statement{Axis: axis, Name: words[i].text, Degree: degree, Field: value.field, Offset: value.offset}
		s.opaque, s.minimum = degree == 0 && !derived.MatchString(value.text), elastic
		if !slices.ContainsFunc(found, s.samePlace) && !isOwnVariable(words[i], words[i+1]) {
			found = append(found, s)
		}
	}
	return found
}

func (s Statement) samePlace(other Statement) bool {
	return s.Axis == other.Axis && s.Offset == other.Offset && s.Field.Object == other.Field.Object && slices.Equal(s.Field.Path, other.Field.Path)
}

// isOwnVariable is true of TP=$TP, which gives no value.
func isOwnVariable(name, value word) bool {
	parts := variable.FindStringSubmatch(value.text)
	return parts != nil && parts[1] == name.text && parts[2] == ""
}

// resolve replaces a variable by the one value that it is given, or by its default if it is given none.
func resolve(value word, words []word) word {
	at := variable.FindStringSubmatchIndex(value.text)
	if at == nil {
		return value
	}
	var given []word
	for i := 0; i+1 < len(words); i++ {
		if words[i].text != value.text[at[2]:at[3]] {
			continue
		}
		// TP=${TP:-4} only repeats the variable, and its default counts last.
		if again := variable.FindStringSubmatch(words[i+1].text); again == nil || again[1] != words[i].text {
			given = append(given, words[i+1])
		} else if again[2] != "" && at[4] < 0 {
			return resolve(words[i+1], words)
		}
	}
	switch {
	case len(given) == 1:
		return given[0]
	case len(given) > 1:
		return unknown
	case at[4] >= 0:
		return word{value.text[at[4]:at[5]], value.field, value.offset + at[4]}
	}
	return value
}
