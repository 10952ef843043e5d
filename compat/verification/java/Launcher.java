import java.io.File;
import java.lang.reflect.InvocationTargetException;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Runs the class that the first argument names under a URLClassLoader, as Java 8 did. Older releases find their own
 * operations by asking the loader for its jars, and under a later JDK's loader they find none.
 */
public final class Launcher {
    private Launcher() {}

    public static void main(String[] arguments) throws Throwable {
        List<URL> jars = new ArrayList<>();
        for (String path : System.getProperty("java.class.path").split(File.pathSeparator)) {
            jars.add(new File(path).toURI().toURL());
        }
        ClassLoader loader = new URLClassLoader(jars.toArray(new URL[0]), ClassLoader.getPlatformClassLoader());
        Thread.currentThread().setContextClassLoader(loader);
        Object rest = Arrays.copyOfRange(arguments, 1, arguments.length);
        try {
            loader.loadClass(arguments[0]).getMethod("main", String[].class).invoke(null, rest);
        } catch (InvocationTargetException wrapper) {
            throw wrapper.getCause();
        }
    }
}
