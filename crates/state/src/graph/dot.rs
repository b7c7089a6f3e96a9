//! The graph in Graphviz's language.

use super::Graph;

impl Graph {
    pub fn to_dot(&self) -> String {
        let name = |node: usize| {
            let suffix = if self.nodes[node].is_probe { "_|-__prereq_test__" } else { "" };
            escaped(&(self.chunk_of(node).key() + suffix))
        };
        let nodes = (0..self.nodes.len()).map(|node| {
            let chunk = self.chunk_of(node);
            let detail = if chunk.name == chunk.id {
                String::new()
            } else {
                format!("\\n({})", escaped(&chunk.name))
            };
            let label =
                format!("{}.{}\\n{}{detail}", chunk.module, chunk.function, escaped(&chunk.id));
            format!("  \"{}\" [label=\"{label}\"];\n", name(node))
        });
        let links = (0..self.nodes.len()).flat_map(|node| self.outgoing(node)).flat_map(|link| {
            let ends = format!("\"{}\" -> \"{}\"", name(link.from), name(link.to));
            link.kinds.iter().map(move |kind| format!("  {ends} [label=\"{}\"];\n", kind.keyword()))
        });
        format!("digraph G {{\n{}}}", nodes.chain(links).collect::<String>())
    }
}

fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"")
}
