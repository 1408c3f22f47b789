package lifecycle

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/berth-sh/berth/internal/instance"
)

func TestExtensionsAtOnceLeaveTheLatestEnd(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		w.deployed("model", nil)
		const longest = 16
		for range 5 {
			w.Do("POST /instances/model/extend", object{"lifetime": "30m"}).Want(http.StatusOK)
			var all sync.WaitGroup
			for hours := range longest {
				all.Go(func() {
					answer, err := w.Try("POST /instances/model/extend", object{"lifetime": fmt.Sprintf("%dh", hours+1), "onlyLater": true})
					if err != nil || answer.Status != http.StatusOK && answer.Status != http.StatusConflict {
						t.Errorf("%d %s (%v)", answer.Status, answer.Body, err)
					}
				})
			}
			all.Wait()
			same(t, longest*time.Hour, time.Until(*w.Await("model", instance.Deployed).ExpiresAt).Round(time.Hour))
		}
	})
}
