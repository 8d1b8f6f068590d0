// What the dashboard reads of the API's answers, and the few types that its modules share.

type Role = "read" | "run" | "manage";
type Json = Record<string, any>;
type Child = Node | string | number | false | null | undefined | Child[];

/** One stay on a page. `name` is what follows the page in the address; `signal` fires on leaving. */
interface Visit {
  name: string;
  query: URLSearchParams;
  signal: AbortSignal;
}

interface Diagnostic {
  level: "error" | "warning" | "note";
  code: string;
  message: string;
  fix?: string;
  path?: string;
  line?: number;
}
interface Problem {
  status: number;
  detail: string;
  fix?: string;
  run_id?: string;
  errors?: { field: string; message: string }[];
  diagnostics?: Diagnostic[];
}
interface Health {
  version: string;
  project: string | null;
  agents: number;
  caller: { name: string | null; role: Role };
  models: null | {
    server: { name: string; reachable: boolean; error: string | null };
    models: unknown[];
    default: string | null;
  };
}

interface Agent {
  id: string;
  name: string;
  description: string | null;
  source: string;
  format: string;
  path: string | null;
  capabilities: string[];
  languages: string[];
  tags: string[];
  priority: number;
  status: "active" | "inactive";
  examples: string[];
  tools: string[] | null;
  denied_tools: string[];
  read_only: boolean;
  provider: string | null;
  model: string | null;
  temperature: number | null;
  shadowed_by: string | null;
  // A selection's answer leaves out the next three.
  reference: string;
  band: string;
  line: number | null;
}
interface AgentDetail extends Agent {
  instructions: string | null;
  input_schema: Json | null;
  mcp_servers: Json;
}
interface Choice {
  best: Agent | null;
  fallback: boolean;
  fit: number;
  candidates: { agent: Agent; score: number; reasons: string[] }[];
  rejected: { agent: string; reason: string }[];
}

interface Conversation {
  id: string;
  title: string;
  updated: number;
}
interface Message {
  role: string;
  content: string;
  agent?: string;
  fallback?: boolean;
  notes?: string[];
  run_id?: string;
}

interface GraphNode {
  key: string;
  label: string;
  kind: string;
  parent: string | null;
  agent: string | null;
  status: string | null;
  note: string | null;
}
interface Edge {
  source: string;
  target: string;
  kind: string;
  label: string | null;
}
interface Graph {
  nodes: GraphNode[];
  edges: Edge[];
}
interface Workflow {
  id: string;
  name: string | null;
  description: string | null;
}
interface WorkflowDetail extends Workflow {
  input_schema: Json | null;
  graph: Graph | null;
  diagnostics: Diagnostic[];
}

type Usage = Record<string, number>;
interface Failure {
  code: string;
  message: string;
  step?: string;
}
interface Attempt {
  agent: string | null;
  status: string;
  error: Failure | null;
  seconds: number | null;
}
/** What a step and a handoff have in common. Only a step has a history. */
interface Work extends Attempt {
  task: string | null;
  reason: string | null;
  input: unknown;
  output: unknown;
  usage?: Usage;
  handoffs?: Work[];
  attempts?: number;
  history?: Attempt[];
}
interface RunSummary {
  run_id: string;
  workflow: string;
  status: string;
  created: number;
  interrupted?: boolean;
}
interface Run extends RunSummary {
  input: unknown;
  output: unknown;
  error: Failure | null;
  usage: Usage;
  graph: Graph;
  steps: (Work & { key: string })[];
  waiting: { key: string; message: string }[];
  audit: { action: string | null; by: string | null; at: number; comment: string | null }[];
}
