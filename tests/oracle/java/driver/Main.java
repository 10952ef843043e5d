import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;

/** The commands record and restore. Each release brings its own Catalogue of cases. */
public final class Main {
    private Main() {}

    public static void main(String[] arguments) throws Exception {
        Path target = Files.createDirectories(Paths.get(arguments[1]));
        if (arguments[0].equals("record")) {
            record(target, Arrays.asList(arguments).subList(2, arguments.length));
        } else {
            restore(target, Paths.get(arguments[2]));
        }
    }

    /** Records the named cases, or all of them. */
    private static void record(Path target, List<String> names) throws Exception {
        List<Case> cases = Catalogue.cases();
        List<String> known = cases.stream().map(subject -> subject.name).collect(Collectors.toList());
        if (!known.containsAll(names)) {
            throw new IllegalArgumentException("Unknown case among " + names + "; the cases are " + known);
        }
        for (Case subject : cases) {
            if (names.isEmpty() || names.contains(subject.name)) {
                Recorder.record(subject).write(target, subject.name);
            }
        }
    }

    /** Restores the model of each request, predicts, and fits once if the request has labels. */
    private static void restore(Path target, Path requests) throws Exception {
        try (DirectoryStream<Path> paths = Files.newDirectoryStream(requests, "*.npz")) {
            for (Path path : paths) {
                Recording request = Recording.read(path);
                Recording reply = new Recording();
                reply.attempt("restore", () -> answer(request, reply));
                reply.write(target, path.getFileName().toString().replaceFirst("\\.npz$", ""));
            }
        }
    }

    private static void answer(Recording request, Recording reply) throws Exception {
        Network network = Network.restored(request.files.get("model.zip"));
        Batch batch = Batch.read(request, network.inputCount(), network.outputCount());
        reply.put("parameters", network.parameters());
        reply.attempt("output", () -> reply.put("output", network.outputs(batch)));
        if (batch.labels[0] != null) {
            reply.attempt("fit", () -> {
                Network trained = Network.restored(request.files.get("model.zip"));
                reply.put("scores", trained.scoresDuring(() -> trained.fit(batch)));
                reply.put("resumed_parameters", trained.parameters());
                reply.files.put("trained.zip", trained.saved(true));
            });
        }
    }
}
