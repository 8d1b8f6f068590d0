// What the server answers, as far as the extension reads it, and what the host and its pages exchange.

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
  band: "specialist" | "domain expert" | "generalist";
  tools: string[] | null;
  denied_tools: string[];
  provider: string | null;
  model: string | null;
  /** Only in the answer about one agent. */
  instructions?: string | null;
}

interface Health {
  agents: number;
  problems: number;
  caller: { role: "read" | "run" | "manage"; context: string | null };
  /** Null when the server's plugin for models is off. */
  models: {
    server: { reachable: boolean; error: string | null };
    models: { name: string }[];
    default: string | null;
  } | null;
}

interface Problem {
  status: number;
  detail: string;
  fix?: string;
}

interface Conversation {
  id: string;
  title: string;
  agent: string;
  updated: number;
}

interface StoredMessage {
  role: "user" | "assistant";
  content: string;
  agent?: string;
  fallback?: boolean;
}

type ReplyEvent = { run_id: string } & (
  | { event: "handoff:start"; key: string; agent: string; reason: string }
  | { event: "handoff:text"; key: string; text: string }
  | { event: "handoff:tool"; tool: string }
  | { event: "handoff:note"; message: string }
  | { event: "reply"; conversation: string; agent: string; fallback: boolean; reply: string }
  | ({ event: "error" } & Problem)
);

/** A message of the user's, and its reply so far. */
interface Turn {
  message: string;
  reply: string;
  notes: string[];
  state: "waiting" | "running" | "answered" | "stopped" | "failed";
  agent?: string;
  reason?: string;
  activity?: string;
  error?: string;
}

type ToChat =
  | { type: "focus" }
  | { type: "roster"; agents: { id: string; name: string }[]; chosen: string; obstacle: string }
  /** Replaces every turn from this index on. */
  | { type: "turns"; from: number; turns: Turn[] };

type FromChat =
  | { type: "ready" | "stop" }
  | { type: "choose"; agent: string }
  | { type: "send" | "copy"; text: string }
  | { type: "apply"; code: string; path?: string };

type ToDetails = { agent: Agent; chats: boolean; opens: boolean } | { error: string };
type FromDetails = { type: "ready" | "chat" | "open" };

declare function acquireVsCodeApi(): { postMessage(message: FromChat | FromDetails): void };
