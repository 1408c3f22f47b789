package wording

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-sh/berth/internal/cause"
)

func TestAPlaceInLine(t *testing.T) {
	const gpus = "nvidia.com/gpu"
	now := time.Date(2030, 1, 1, 12, 0, 0, 0, time.FixedZone("", 2*60*60))
	lack := func(name corev1.ResourceName, amount string, of cause.Holder) cause.Lack {
		return cause.Lack{Resource: name, Amount: resource.MustParse(amount), Of: of}
	}
	back := func(amount string, hours time.Duration) cause.Return {
		return cause.Return{Resource: gpus, Amount: resource.MustParse(amount), At: now.Add(hours * time.Hour)}
	}
	four := []cause.Lack{lack(gpus, "4", cause.OfNodes)}
	for want, s := range map[string]cause.Standing{
		"second in line; 4 GPUs come back at 14:00":                  {Position: 2, Short: four, RoomAt: now.Add(2 * time.Hour), ComesBack: []cause.Return{back("4", 2)}},
		"first in line; 4 GPUs come back by 12:00 on 4 January":      {Position: 1, Short: four, RoomAt: now.Add(72 * time.Hour), ComesBack: []cause.Return{back("1", 2), back("3", 72)}},
		"number 11 in line; the nodes lack 4 GPUs":                   {Position: 11, Short: four},
		"first in line; the nodes lack host port 80":                 {Position: 1, Short: []cause.Lack{lack("hostPort:TCP/80", "1", cause.OfNodes)}},
		"third in line; it would take 1 GPU from an earlier request": {Position: 3, Short: []cause.Lack{lack(gpus, "1", cause.OfLine)}},

		"first in line; the nodes lack 4 GPUs; 1 GPU comes back at 01:00 tomorrow, which is not enough": {Position: 1, Short: four, ComesBack: []cause.Return{back("1", 13)}},
		"first in line; the workspace's quota lacks 2 CPUs, and the nodes lack room for 1 pod": {
			Position: 1, Short: []cause.Lack{lack("requests.cpu", "2", cause.OfQuota), lack("limits.cpu", "2", cause.OfQuota), lack("pods", "1", cause.OfNodes)},
		},
	} {
		if got := WaitAt(Wait(s), now); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
