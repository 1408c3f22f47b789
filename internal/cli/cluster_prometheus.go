package cli

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/gpuuse"
	"github.com/berth-sh/berth/internal/report"
)

type prometheusOptions struct {
	selector, tenant, caFile, username string
	tokenStdin, anonymous, remove      bool
}

var prometheusFlags = []string{"selector", "tenant", "ca-file", "username", "token-stdin", "anonymous"}

func clusterPrometheusCommand() *cobra.Command {
	var o prometheusOptions
	cmd := remoteCommand("prometheus CLUSTER [URL]", "Show, name or change the Prometheus that has a cluster's use of GPUs", o.run)
	cmd.Long = cmd.Short + ".\n\nWith a URL or a flag, it tries the Prometheus, stores what is given and keeps the rest."
	cmd.Example = "  berth cluster prometheus prod http://prometheus.monitoring:9090\n" +
		"  berth cluster prometheus prod https://thanos.example.com --selector cluster=prod --token-stdin\n  berth cluster prometheus prod"
	cmd.Flags().StringVar(&o.selector, "selector", "", "the labels of this cluster's series, where it holds several clusters")
	cmd.Flags().StringVar(&o.tenant, "tenant", "", "the tenant in Mimir or Cortex")
	cmd.Flags().StringVar(&o.caFile, "ca-file", "", "the certificate of a private authority")
	cmd.Flags().StringVarP(&o.username, "username", "u", "", "sign in as this user; the password is asked for, or read from a pipe")
	cmd.Flags().BoolVar(&o.tokenStdin, "token-stdin", false, "sign in with a bearer token, asked for or read from a pipe")
	cmd.Flags().BoolVar(&o.anonymous, "anonymous", false, "forget the stored credentials")
	cmd.Flags().BoolVar(&o.remove, "remove", false, "forget the Prometheus")
	cmd.MarkFlagsMutuallyExclusive("username", "token-stdin", "anonymous")
	for _, flag := range prometheusFlags {
		cmd.MarkFlagsMutuallyExclusive("remove", flag)
	}
	return cmd
}

func (o *prometheusOptions) run(r *remote) error {
	path := client.Path("clusters", r.args[0], "prometheus")
	if o.remove {
		return r.remove(path, "Removed the Prometheus of cluster %s.", r.args[0])
	}
	found, err := client.Get[gpuuse.Prometheus](r.ctx, r.Client, path)
	if err != nil && (client.StatusOf(err) != http.StatusNotFound || r.args[1] == "") {
		return err
	}
	if r.args[1] != "" || slices.ContainsFunc(prometheusFlags, r.given) {
		change, err := o.over(r, found.PrometheusSettings)
		if err != nil {
			return err
		}
		if found, err = client.Call[gpuuse.Prometheus](r.ctx, r.Client, http.MethodPut, path, change); err != nil {
			return err
		}
	}
	return r.show(found, func() { printPrometheus(r, found) })
}

func (o *prometheusOptions) over(r *remote, settings gpuuse.PrometheusSettings) (change gpuuse.PrometheusChange, err error) {
	settings.URL = cmp.Or(r.args[1], settings.URL)
	setIfGiven(r, "selector", &settings.Selector, o.selector)
	setIfGiven(r, "tenant", &settings.Tenant, o.tenant)
	if setIfGiven(r, "ca-file", &settings.CACertificate, ""); o.caFile != "" {
		if settings.CACertificate, err = readText(r.cmd, o.caFile); err != nil {
			return change, err
		}
	}
	change.PrometheusSettings, change.Anonymous = settings, o.anonymous
	if change.Username = o.username; o.username != "" {
		change.Password, err = askSecret(r.cmd, "Password")
	} else if o.tokenStdin {
		change.Token, err = askSecret(r.cmd, "Token")
	}
	return change, err
}

func printPrometheus(r *remote, p gpuuse.Prometheus) {
	rows := [][]string{{"URL:", p.URL}, {"Selector:", cmp.Or(p.Selector, "none")}}
	if p.Tenant != "" {
		rows = append(rows, []string{"Tenant:", p.Tenant})
	}
	rows = append(rows, []string{"Sign-in:", wordIf(p.SignsIn, wordIf(p.Username != "", "user "+p.Username, "a token"), "none")})
	if p.Problem != "" {
		r.table(append(rows, []string{"Problem:", p.Problem}))
		return
	}
	r.table(append(rows, []string{"Found:", "current series of " + report.Count(p.Series, "GPU")}))
}
