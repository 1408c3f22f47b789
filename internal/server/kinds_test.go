package server_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/berth-sh/berth/internal/server/servertest"
	"github.com/berth-sh/berth/internal/workload/described"
)

func description(group, kind, plural string) object {
	return object{"yaml": fmt.Sprintf("group: %s\nversions: [v1]\nkind: %s\nplural: %s\npodSets: [{template: spec.own}]\n", group, kind, plural)}
}

func TestAnAdminDescribesKinds(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		admin, user, pool := s.Admin, s.Admin.User("ada"), description("example.com", "Pool", "pools")
		admin.Do("POST /kinds", pool).Want(http.StatusCreated, `"name":"pools.example.com"`, `"shipped":false`)
		admin.Do("POST /kinds", pool).Want(http.StatusConflict, "stored already")
		admin.Do("PUT /kinds/others.example.com", description("example.com", "Pool", "others")).Want(http.StatusConflict, "Pool.example.com")
		admin.Do("PUT /kinds/others.example.com", pool).Want(http.StatusUnprocessableEntity, "pools.example.com")
		admin.Do("PUT /kinds/pools.example.com", object{"yaml": pool["yaml"].(string) + "verified: true"}).Want(http.StatusOK, `"verified":true`)
		admin.Do("POST /kinds", object{"yaml": "replicas: 1"}).Want(http.StatusUnprocessableEntity, "body.yaml", "unknown field")
		admin.Do("POST /kinds", description("ray.io", "RayCluster", "rayclusters")).Want(http.StatusUnprocessableEntity, "has a model")
		two := pool["yaml"].(string) + "---\n" + strings.ReplaceAll(pool["yaml"].(string), "example", "other")
		admin.Do("POST /kinds", object{"yaml": two}).Want(http.StatusUnprocessableEntity, "one at a time")

		user.Do("GET /kinds?limit=1&after=llminferenceservices.serving.kserve.io", nil).Want(http.StatusOK, "spec.own", `"next":"pools.example.com"`)
		admin.Do("DELETE /kinds/pools.example.com", nil).Want(http.StatusNoContent)
		admin.Do("DELETE /kinds/pools.example.com", nil).Want(http.StatusNotFound)
		for _, action := range []string{"create-kind", "put-kind", "delete-kind"} {
			admin.Do("GET /audit?outcome=succeeded&action="+action, nil).Want(http.StatusOK, "pools.example.com")
		}

		const shipped = " /kinds/rollouts.argoproj.io"
		admin.Do("DELETE"+shipped, nil).Want(http.StatusConflict, "part of Berth")
		admin.Do("PUT"+shipped, description("argoproj.io", "Rollout", "rollouts")).Want(http.StatusOK)
		user.Do("GET /kinds", nil).Want(http.StatusOK, "spec.own").Without("workloadRef")
		admin.Do("DELETE"+shipped, nil).Want(http.StatusNoContent)
		user.Do("GET"+shipped, nil).Want(http.StatusOK, "workloadRef", `"shipped":true`)

		for i := range described.MaxCount {
			admin.Do("POST /kinds", description(fmt.Sprintf("g%d.example.com", i), "Pool", "pools")).Want(http.StatusCreated)
		}
		admin.Do("POST /kinds", pool).Want(http.StatusConflict, "which is the limit")
		admin.Do("PUT /kinds/pools.g1.example.com", description("g1.example.com", "Pool", "pools")).Want(http.StatusOK)
	})
}
