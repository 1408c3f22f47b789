package helmflags

import (
	"flag"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
)

// bindInert accepts, and hides, the flags that decide how Helm waits, prints or cleans up.
// A check always judges as --wait --wait-for-jobs would.
func bindIgnored(fs *pflag.FlagSet) {
	inert := pflag.NewFlagSet("inert", pflag.ContinueOnError)
	inert.BoolP("install", "i", false, "")
	for _, name := range []string{
		"atomic", "cleanup-on-fail", "hide-notes", "hide-secret", "recreate-pods",
		"render-subchart-notes", "replace", "rollback-on-failure", "wait-for-jobs",
	} {
		inert.Bool(name, false, "")
	}
	for _, name := range []string{"wait", "dry-run"} {
		inert.String(name, "", "")
		inert.Lookup(name).NoOptDefVal = "true"
	}
	inert.Duration("timeout", 0, "")
	inert.String("description", "", "")
	addLoggingFlags(inert)

	inert.VisitAll(func(f *pflag.Flag) { f.Hidden = true })
	fs.AddFlagSet(inert)
}

// addLoggingFlags mirrors the klog flags that Helm has, without letting them configure klog.
func addLoggingFlags(fs *pflag.FlagSet) {
	logging := flag.NewFlagSet("klog", flag.ContinueOnError)
	klog.InitFlags(logging)
	logging.VisitAll(func(f *flag.Flag) {
		original := pflag.PFlagFromGoFlag(f)
		name := strings.ReplaceAll(f.Name, "_", "-")
		fs.StringP(name, original.Shorthand, "", "")
		fs.Lookup(name).NoOptDefVal = original.NoOptDefVal
	})
}
