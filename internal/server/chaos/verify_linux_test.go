package chaos

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/google/go-cmp/cmp"
	v1 "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage/driver"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/instance"
)

// state is an instance as Berth's database, Helm's records and the cluster have it.
type state struct{ Berth, Helm, Cluster []string }

// verify looks once, with no waiting for things to settle. Only a read that fails is repeated.
func (u *user) verify() (err error) {
	var got state
	for start := time.Now(); time.Since(start) < stuck; time.Sleep(200 * time.Millisecond) {
		got = state{}
		if err = errors.Join(u.readBerth(&got), u.readHelm(&got), u.readCluster(&got)); err == nil {
			break
		}
	}
	if diff := cmp.Diff(u.expected(), got); err == nil && diff != "" {
		return fmt.Errorf("-want +got:\n%s", diff)
	}
	return err
}

func revision(number int, status string, size any) string {
	return fmt.Sprintf("%02d %s size=%v", number, status, size)
}

func (u *user) expected() (want state) {
	applied := len(u.revisions) - 1
	for applied > 0 && u.revisions[applied].failed {
		applied--
	}
	for i, r := range u.revisions {
		status := "superseded"
		switch {
		case i == len(u.revisions)-1 && !u.installed():
			status = "uninstalled"
		case r.failed:
			status = "failed"
		case i == applied:
			status = "deployed"
		}
		want.Berth = append(want.Berth, revision(i+1, status, r.size))
	}
	if len(u.revisions) == 0 || !u.installed() {
		return want
	}
	size := u.revisions[applied].size
	want.Helm, want.Cluster = want.Berth, []string{fmt.Sprintf("ConfigMap %s-%d", u.name, size)}
	if u.count != gone {
		want.Cluster = append(want.Cluster, fmt.Sprintf("Deployment size=%d replicas=%d", size, u.count))
	}
	want.Cluster = append(want.Cluster, "Secret")
	return want
}

func (u *user) readBerth(into *state) error {
	answer, err := u.call("GET /instances/"+u.name+"/history", nil)
	if err != nil || answer.Status == http.StatusNotFound {
		return err
	}
	var history db.List[instance.Revision]
	err = json.Unmarshal([]byte(answer.Body), &history)
	for _, r := range slices.Backward(history.Items) {
		into.Berth = append(into.Berth, revision(r.Revision, r.Status, r.Values["size"]))
	}
	return err
}

func (u *user) readHelm(into *state) error {
	records, err := driver.NewSecrets(u.cluster.Client.CoreV1().Secrets(u.workspace.Name)).Query(map[string]string{"name": u.name, "owner": "helm"})
	if errors.Is(err, driver.ErrReleaseNotFound) {
		return nil
	}
	for _, record := range records {
		r := record.(*v1.Release)
		into.Helm = append(into.Helm, revision(r.Version, r.Info.Status.String(), r.Config["size"]))
	}
	slices.Sort(into.Helm)
	return err
}

func (u *user) readCluster(into *state) error {
	ctx, client, namespace := u.t.Context(), u.cluster.Client, u.workspace.Name
	configs, err := client.CoreV1().ConfigMaps(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, config := range configs.Items {
		if config.Annotations["meta.helm.sh/release-name"] == u.name {
			into.Cluster = append(into.Cluster, "ConfigMap "+config.Name)
		}
	}
	if deployment, err := client.AppsV1().Deployments(namespace).Get(ctx, u.name, metav1.GetOptions{}); err == nil {
		into.Cluster = append(into.Cluster, fmt.Sprintf("Deployment size=%s replicas=%d", deployment.Spec.Template.Spec.Containers[0].Env[0].Value, *deployment.Spec.Replicas))
	} else if !apierrors.IsNotFound(err) {
		return err
	}
	if _, err := client.CoreV1().Secrets(namespace).Get(ctx, u.name, metav1.GetOptions{}); err == nil {
		into.Cluster = append(into.Cluster, "Secret")
	} else if !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}
