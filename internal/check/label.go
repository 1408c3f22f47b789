package check

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/check/trace"
	"github.com/berth-sh/berth/internal/check/tree"
)

// label says what becomes of a value: "2 replicas × 6 = 12 CPUs".
func label(tracer *trace.Tracer, found cause.Cause, link trace.Link) string {
	path := link.Field.Path
	if link.Flow == trace.Poured {
		return "does not set " + brief(path[slices.Index(path, any("resources")):])
	}
	side := path.Parent().Key()
	each, err := resource.ParseQuantity(tree.Text(tracer.Get(link.Field)))
	if link.Flow == trace.Chosen {
		return fmt.Sprintf("makes %s %s", brief(path), tree.Text(tracer.Get(link.Field)))
	}
	if side != "requests" && side != "limits" || err != nil {
		return "sets " + brief(path)
	}
	replicas, _ := tracer.Get(trace.Field{Object: link.Field.Object, Path: tree.Path{"spec", "replicas"}}).(int64)
	if total := each.DeepCopy(); replicas > 1 && multiplies(found) && total.Mul(replicas) {
		return strings.TrimSpace(fmt.Sprintf("%d replicas × %s = %s %s", replicas, tree.Text(tracer.Get(link.Field)), plainly(total, path.Key()), units[path.Key()]))
	}
	text := fmt.Sprintf("the %s %s", path.Key(), strings.TrimSuffix(side, "s"))
	if container := tracer.Get(trace.Field{Object: link.Field.Object, Path: path.Parent().Parent().Parent().Child("name")}); container != nil {
		text += " of container " + tree.Text(container)
	}
	return text
}

var units = map[string]string{"cpu": "CPUs", "memory": "of memory", "storage": "of storage", "nvidia.com/gpu": "GPUs", "nvidia.com/gpumem": "MiB of GPU memory"}

func multiplies(found cause.Cause) bool {
	return len(found.Shortfalls) > 0 && found.InStage("quota", "schedule") && found.Code() != "quota/rollout-blocked" && found.Code() != "schedule/rollout-blocked"
}

// plainly writes 1.5 CPUs and 40000 MiB, where Kubernetes writes 1500m and 40k.
func plainly(amount resource.Quantity, name string) string {
	if amount.Format == resource.BinarySI || strings.HasSuffix(name, "memory") || strings.HasSuffix(name, "storage") {
		return amount.String()
	}
	return tree.Text(float64(amount.MilliValue()) / 1000)
}

// brief drops the steps that lead to the pod, which the finding's object implies.
func brief(field tree.Path) string {
	if at := slices.Index(field, any("template")); at >= 0 && len(field) > at+2 {
		field = field[at+1:]
		if field[0] == "spec" {
			field = field[1:]
		}
	}
	return strings.ReplaceAll(field.String(), `\`, "")
}
