// Short names for the API's types, and the few types that only the dashboard has.

// `openapi.d.ts` is generated from the server's OpenAPI document, and is not committed:
// `python tests/services/test_javascript_types.py` writes it.
type Schemas = import("./openapi.js").components["schemas"];

type Agent = Schemas["Agent"];
type AgentDetail = Schemas["AgentDetail"];
type Attempt = Schemas["Attempt"];
type Choice = Schemas["Choice"];
type Conversation = Schemas["Conversation"];
type ConversationDetail = Schemas["ConversationDetail"];
type Diagnostic = Schemas["Diagnostic"];
type Failure = Schemas["Failure"];
type Graph = Schemas["Graph"];
type GraphEdge = Schemas["GraphEdge"];
type GraphNode = Schemas["GraphNode"];
type Handoff = Schemas["Handoff"];
type Health = Schemas["Health"];
type ListedAgent = Schemas["ListedAgent"];
type Run = Schemas["Run"];
type RunSummary = Schemas["RunSummary"];
type MarkdownNode = string | Schemas["MarkdownElement"];
type UsageRow = Schemas["UsageRow"];
type Step = Schemas["Step"];
type Workflow = Schemas["Workflow"];
type WorkflowDetail = Schemas["WorkflowDetail"];
type Call = Schemas["TranscriptEntry"];
type Waiting = Run["waiting"][0];
type Role = Health["caller"]["role"];
type Message = Schemas["ConversationMessage"];
/** A lost connection or a proxy's error gives only `status` and `detail`. */
type Problem = Partial<Schemas["Problem"]> & Pick<Schemas["Problem"], "status" | "detail">;

type Json = Record<string, any>;
type Child = Node | string | number | false | null | undefined | Child[];

/** One visit to a page. `name` follows the page in the address; `signal` fires on leaving. */
interface Visit {
  name: string;
  query: URLSearchParams;
  signal: AbortSignal;
}
