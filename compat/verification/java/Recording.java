import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;

/** One .npz file: arrays, files as DL4J wrote them, and case.json. tests/oracle/README.md lists the entries. */
final class Recording {
    interface Stage {
        void run() throws Exception;
    }

    final Map<String, byte[]> files = new LinkedHashMap<>();
    final Map<String, Object> facts = new LinkedHashMap<>();
    final Map<String, String> failures = new LinkedHashMap<>();

    /** Runs one stage. If DL4J fails, its message is recorded and the later stages still run. */
    boolean attempt(String name, Stage stage) {
        try {
            stage.run();
            return true;
        } catch (Exception | AssertionError | LinkageError failure) {
            if (Boolean.getBoolean("oracle.trace")) {
                failure.printStackTrace();
            }
            Throwable cause = failure;
            while (cause.getCause() != null) {
                cause = cause.getCause();
            }
            // Some messages name an operation by a random identifier.
            String message = cause.toString().split("\n")[0].replaceAll("[0-9a-f-]{36}", "?");
            failures.put(name, message.substring(0, Math.min(message.length(), 300)));
            return false;
        }
    }

    void put(String name, Tensor array) {
        files.put(name + ".npy", array.toNpy());
    }

    /** Stores name_0, name_1 and so on, leaving out nulls. */
    void put(String name, Tensor[] arrays) {
        for (int i = 0; i < arrays.length; i++) {
            if (arrays[i] != null) {
                put(name + "_" + i, arrays[i]);
            }
        }
    }

    void put(String name, String text) {
        files.put(name, text.getBytes(StandardCharsets.UTF_8));
    }

    String text(String name) {
        return new String(files.get(name), StandardCharsets.UTF_8);
    }

    Tensor[] arrays(String name, int count) {
        Tensor[] arrays = new Tensor[count];
        for (int i = 0; i < count; i++) {
            byte[] file = files.get(name + "_" + i + ".npy");
            arrays[i] = file == null ? null : Tensor.fromNpy(file);
        }
        return arrays;
    }

    static Recording read(Path path) throws IOException {
        Recording recording = new Recording();
        try (ZipFile zip = new ZipFile(path.toFile())) {
            for (ZipEntry entry : Collections.list(zip.entries())) {
                try (InputStream stream = zip.getInputStream(entry)) {
                    recording.files.put(entry.getName(), stream.readAllBytes());
                }
            }
        }
        return recording;
    }

    void write(Path directory, String name) throws IOException {
        facts.put("release", System.getProperty("oracle.release"));
        facts.put("failures", failures);
        put("case.json", json(facts));
        try (ZipOutputStream zip = new ZipOutputStream(Files.newOutputStream(directory.resolve(name + ".npz")))) {
            for (Map.Entry<String, byte[]> file : files.entrySet()) {
                zip.putNextEntry(new ZipEntry(file.getKey()));
                zip.write(file.getValue());
            }
        }
        failures.forEach((stage, message) -> System.out.println(name + ": DL4J failed at " + stage + ": " + message));
    }

    /** The releases have no JSON library in common. */
    private static String json(Object value) {
        if (value instanceof Map) {
            return ((Map<?, ?>) value).entrySet().stream().map(each -> json(each.getKey()) + ":" + json(each.getValue()))
                    .collect(Collectors.joining(",", "{", "}"));
        }
        if (value instanceof String) {
            return '"' + ((String) value).replaceAll("[\"\\\\]", "\\\\$0").replaceAll("\\p{Cntrl}", " ") + '"';
        }
        return value instanceof int[] ? Arrays.toString((int[]) value).replace(" ", "") : String.valueOf(value);
    }
}
