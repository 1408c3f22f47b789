package server

import (
	"context"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/memory"
	"github.com/berth-sh/berth/internal/values"
)

// What requests take of the server's memory. The costs of bytes and nodes are those that BenchmarkMemoryUnderLoad shows.
const (
	requestCost = 256 << 10
	streamCost  = 1 << 20
	// pullCost is that of a request that may pull a chart, or read one from a release's record.
	pullCost = 24 << 20
	// A body's bytes are copied several times on their way. Its keys and values become several trees.
	byteCost, jsonNodeCost, yamlNodeCost, aliasedNodeCost = 8, 512, 1024, 256
	// smallCost is the most that counts as a small request.
	smallCost = 2 << 20

	// maxBodyNodes leaves it to the check to explain values that are only somewhat past their own limit.
	maxBodyNodes = 2 * values.MaxNodes
)

// shares are one request's parts of the memory.
type shares struct {
	budget   *memory.Budget
	holder   string
	releases []func()
}

func (s *shares) take(ctx context.Context, kind memory.Kind, cost int64) (context.Context, error) {
	work, release, err := s.budget.Take(ctx, kind, s.holder, cost)
	if err != nil {
		return ctx, err
	}
	s.releases = append(s.releases, release)
	return work, nil
}

func (s *shares) release() {
	for _, release := range s.releases {
		release()
	}
}

// takeForBytes comes before a body of this size is read.
func (s *shares) takeForBytes(ctx context.Context, route route, size int64) (context.Context, error) {
	cost := requestCost + byteCost*size
	if route.Pulls || route.MaxBody > defaultMaxBody {
		cost += pullCost
	}
	switch {
	case route.Streams:
		return s.take(ctx, memory.Streams, streamCost)
	case cost > smallCost:
		return s.take(ctx, memory.LargeRequests, cost)
	}
	return s.take(ctx, memory.SmallRequests, cost)
}

// takeForNodes comes before a body is decoded.
func (s *shares) takeForNodes(ctx context.Context, body []byte) (context.Context, error) {
	nodes := jsonNodes(body)
	if nodes > maxBodyNodes {
		return ctx, fault.TooLarge.Errorf("the request's body is too large: it holds more than %d keys and values", maxBodyNodes)
	}
	if cost := jsonNodeCost*nodes + yamlCost(body); cost > smallCost {
		return s.take(ctx, memory.Values, cost)
	}
	return ctx, nil
}

// jsonNodes counts keys and values by the marks that come before them.
func jsonNodes(body []byte) (nodes int64) {
	quoted := false
	for i := 0; i < len(body); i++ {
		switch c := body[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case !quoted && (c == ',' || c == ':' || c == '[' || c == '{'):
			nodes++
		}
	}
	return nodes
}

// yamlCost counts every mark in a body's valuesYaml that could begin a node. Only parsing would tell which do.
func yamlCost(body []byte) int64 {
	var fields struct{ ValuesYAML string }
	// A body that cannot be decoded, or text past its limit, is refused without being parsed.
	if len(body) == 0 || json.Unmarshal(body, &fields) != nil || len(fields.ValuesYAML) > values.MaxBytes {
		return 0
	}
	text, nodes := fields.ValuesYAML, int64(0)
	for _, mark := range []string{",", ":", "-", "?", "[", "{"} {
		nodes += int64(strings.Count(text, mark))
	}
	// The parser lets aliases make up 99 of 100 nodes, until the values pass their limit.
	if anchorAndAlias.MatchString(text) {
		return yamlNodeCost*nodes + aliasedNodeCost*min(100*nodes, values.MaxNodes)
	}
	return yamlNodeCost * nodes
}

var anchorAndAlias = regexp.MustCompile(`(?s)&[^\s&].*\*\S`)
