package lifecycle

import (
	"net/http"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestASecretKeepsTheValuesThatAreNotSent(t *testing.T) {
	w := onSQLite(t)
	const put = "PUT /bindings/sandbox/secrets/hub"
	w.Do(put, object{"keep": []string{"a"}}).Want(http.StatusUnprocessableEntity, "no stored value")
	w.Do(put, object{"data": object{"a": "1", "b": "2"}, "binaryData": object{"c": "/w=="}}).Want(http.StatusOK)
	w.Do(put, object{"data": object{"a": "new"}, "keep": []string{"c"}}).Want(http.StatusOK, `"keys":["a","c"]`)
	w.Do(put, object{"keep": []string{"b"}}).Want(http.StatusUnprocessableEntity, "no stored value")
	w.Do(put, object{"data": object{"a": "2"}, "keep": []string{"a"}}).Want(http.StatusUnprocessableEntity, "cannot both")

	secret, err := w.platform.Cluster.Client.CoreV1().Secrets(w.Name).Get(t.Context(), "hub", metav1.GetOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(map[string][]byte{"a": []byte("new"), "c": {0xff}}, secret.Data); diff != "" {
		t.Error(diff)
	}
}
